galaxy_info:
  author: The hwcheck authors
  license: MIT
  description: Turns off what makes measurements vary
  standalone: false
