galaxy_info:
  author: The hwcheck project
  description: Lets users count, at the least privilege that they need
  standalone: false
