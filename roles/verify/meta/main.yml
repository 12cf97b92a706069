galaxy_info:
  author: The hwcheck authors
  license: MIT
  description: Proves as an ordinary user that the node is ready
  standalone: false
