galaxy_info:
  author: The hwcheck authors
  license: MIT
  description: Takes setup.yml and undo.yml through a cluster in batches, on drained nodes
  standalone: false
