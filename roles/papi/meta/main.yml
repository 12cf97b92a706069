galaxy_info:
  author: The hwcheck authors
  license: MIT
  description: Installs PAPI from the distribution or builds it from an archive
  standalone: false
