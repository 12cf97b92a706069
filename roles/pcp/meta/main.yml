galaxy_info:
  author: The hwcheck authors
  license: MIT
  description: Runs Performance Co-Pilot with its perfevent agent
  standalone: false
