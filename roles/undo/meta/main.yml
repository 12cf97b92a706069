galaxy_info:
  author: The hwcheck authors
  license: MIT
  description: Puts back what the other roles replaced
  standalone: false
