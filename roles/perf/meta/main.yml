galaxy_info:
  author: The hwcheck project
  description: Installs a perf that suits the kernel
  standalone: false
