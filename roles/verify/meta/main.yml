galaxy_info:
  author: The hwcheck project
  description: Proves as an ordinary user that the node is ready
  standalone: false
