galaxy_info:
  author: The hwcheck project
  description: Runs the checker from Slurm, NHC or a timer for Prometheus
  standalone: false
