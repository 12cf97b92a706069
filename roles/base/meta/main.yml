galaxy_info:
  author: The hwcheck authors
  license: MIT
  description: Checks the variables and the system before any other role changes anything
  standalone: false
