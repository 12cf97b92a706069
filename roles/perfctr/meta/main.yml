galaxy_info:
  author: The hwcheck project
  description: Sets up perfctr on nodes that have only a shell
  standalone: false
dependencies: []
