galaxy_info:
  author: The hwcheck project
  description: Turns off what makes measurements vary
  standalone: false
