galaxy_info:
  author: The hwcheck authors
  license: MIT
  description: Runs the checker from Slurm, NHC or a timer for Prometheus
  standalone: false
