galaxy_info:
  author: The hwcheck project
  description: Builds, installs and safely boots a patched kernel
  standalone: false
dependencies: []
