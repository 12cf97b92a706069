galaxy_info:
  author: The hwcheck project
  description: Installs PAPI from the distribution or builds it from an archive
  standalone: false
