galaxy_info:
  author: The hwcheck authors
  license: MIT
  description: Installs a perf that suits the kernel
  standalone: false
