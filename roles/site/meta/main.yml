galaxy_info:
  author: The hwcheck project
  description: Sets up the environment that jobs start in
  standalone: false
