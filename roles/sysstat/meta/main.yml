galaxy_info:
  author: The hwcheck project
  description: Installs sysstat and numactl, and starts collecting
  standalone: false
