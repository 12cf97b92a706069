"""The checks: one module or folder for each area, and the frame that runs them."""
