galaxy_info:
  author: The hwcheck authors
  license: MIT
  description: Lets users count, at the least privilege that they need
  standalone: false
