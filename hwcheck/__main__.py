"""`python3 -m hwcheck`."""

import sys

from hwcheck.packing.loader import is_standard_library

# A stray json.py in the current folder or on PYTHONPATH is a fault to report, not to die of.
sys.path.sort(key=lambda folder: not is_standard_library(folder))

from hwcheck.cli import main

sys.exit(main())
