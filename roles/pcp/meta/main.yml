galaxy_info:
  author: The hwcheck project
  description: Runs Performance Co-Pilot with its perfevent agent
  standalone: false
