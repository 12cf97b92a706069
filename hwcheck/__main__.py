"""`python3 -m hwcheck`."""

import sys

from hwcheck.packing.loader import is_standard_library

# A stray json.py in the current folder or on PYTHONPATH is a fault to report, not to die of.
sys.path.sort(key=lambda folder: not is_standard_library(folder))

try:
    from hwcheck.node import trust

    trust.confine_imports()
    from hwcheck.cli import main
except KeyboardInterrupt:
    sys.exit(130)

sys.exit(main())
