galaxy_info:
  author: The hwcheck authors
  license: MIT
  description: Builds, installs and safely boots a patched kernel
  standalone: false
dependencies: []
