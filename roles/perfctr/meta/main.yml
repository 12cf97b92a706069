galaxy_info:
  author: The hwcheck authors
  license: MIT
  description: Sets up perfctr on nodes that have only a shell
  standalone: false
dependencies: []
