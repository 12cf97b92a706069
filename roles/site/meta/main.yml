galaxy_info:
  author: The hwcheck authors
  license: MIT
  description: Sets up the environment that jobs start in
  standalone: false
