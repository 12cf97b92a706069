"""Other releases of PAPI for the Arm guest, from Debian 11 (6.0) and Debian 13 (7.1)."""

import shutil
import tarfile

from tests.lab.cache import cached
from tests.lab.debian import bootstrap

RELEASES = {"6.0": ("bullseye", ["libpapi6.0"]), "7.1": ("trixie", ["libpapi7.1", "python3"])}
LIBRARIES = "usr/lib/aarch64-linux-gnu"


def papi_release(version):
    """A tarball of that release's libraries. 7.1 needs a newer libc, so its Python comes along."""
    suite, packages = RELEASES[version]

    def build(folder):
        tree = folder / "tree"
        options = ["--mode=chrootless", '--aptopt=Acquire::Languages "none"']
        # Debian 11's security archive no longer holds all that it lists.
        options.append('--setup-hook=sed -i /security/d "$1/etc/apt/sources.list"')
        bootstrap(tree, suite, "arm64", "extract", packages, options)
        shutil.rmtree(tree / "usr/share")
        with tarfile.open(folder / "release.tar", "w") as archive:
            archive.add(tree / "usr", "usr")
        shutil.rmtree(tree)

    return cached(f"papi-{version}", (suite, packages), build) / "release.tar"
