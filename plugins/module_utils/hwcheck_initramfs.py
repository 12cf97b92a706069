"""dracut copies /etc/sysctl.d into each initramfs that it makes, as on a kernel update."""

import glob
import os
import shutil
from typing import Iterator, Sequence

from .hwcheck_system import attempt

IMAGES = ("/boot/initramfs-*.img", "/boot/initrd-*", "/boot/initrd.img-*")


def stale_copies(changes: Sequence[str], root: str = "") -> Iterator[str]:
    """Yields a warning for each initramfs that would go on applying a file that has gone."""
    paths = (change[len("file ") :] for change in changes if change.startswith("file /etc/sysctl."))
    gone = [path for path in paths if not os.path.exists(root + path)]
    if not gone or not shutil.which("lsinitrd"):
        return
    for image in sorted(image for pattern in IMAGES for image in glob.glob(root + pattern)):
        listing = "" if "kdump" in image else attempt(["lsinitrd", image])[1]
        for path in gone:
            if path.lstrip("/") in listing:
                yield (
                    f"{image} has a copy of {path}, which a boot still applies. "
                    "Run `dracut --force --regenerate-all`."
                )
