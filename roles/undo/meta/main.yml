galaxy_info:
  author: The hwcheck project
  description: Puts back what the other roles replaced
  standalone: false
