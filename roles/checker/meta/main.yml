galaxy_info:
  author: The hwcheck authors
  license: MIT
  description: Installs the single-file checker and the spec of what was provisioned
  standalone: false
