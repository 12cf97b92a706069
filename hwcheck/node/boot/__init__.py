"""What the node's files will write under /proc/sys and /sys at the next boot."""
