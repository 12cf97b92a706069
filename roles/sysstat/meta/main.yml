galaxy_info:
  author: The hwcheck authors
  license: MIT
  description: Installs sysstat and numactl, and starts collecting
  standalone: false
