"""Debian's Lmod and Environment Modules, unpacked and moved so that no login shell sees them."""

import os
import re
import subprocess

from tests.lab.cache import RigMissing, cached, need_programs
from tests.lab.debian import bootstrap, run_step

_OWN_PATHS = re.compile(
    rb"/(?:usr/share/(?:lmod|modules)\b|etc/(?:lmod|environment-modules)\b"
    rb"|usr/lib/[\w-]+/modulecmd\.tcl)"
)


def lmod(suite=None):
    """The folder of Lmod's scripts for each shell, such as `bash` and `csh`.

    `suite` is another release of Debian to take it from.
    """
    need_programs("lua5.3", "tclsh")
    libraries = [f"-l{name}" for name in ("lfs", "json", "posix", "term")]
    if subprocess.run(["lua5.3", *libraries, "-e", ""], capture_output=True).returncode:
        raise RigMissing("not installed: one of lua-filesystem, lua-json, lua-posix and lua-term")
    return _unpacked("lmod", suite) / "usr/share/lmod/lmod/init"


def environment_modules():
    """The same folder of Environment Modules."""
    need_programs("tclsh8.6")
    return _unpacked("environment-modules") / "usr/share/modules/init"


def _unpacked(package, suite=None):
    need_programs("apt-get", "dpkg-deb")

    def build(folder):
        if suite:
            bootstrap(folder, suite, variant="extract", packages=[package])
        else:
            run_step(["apt-get", "download", package], cwd=folder)
            (archive,) = folder.glob("*.deb")
            run_step(["dpkg-deb", "--extract", archive, folder])
            archive.unlink()
        for path in folder.rglob("*"):
            if path.is_file() and not path.is_symlink() and b"\0" not in path.read_bytes():
                moved = _OWN_PATHS.sub(lambda own: os.fsencode(folder) + own[0], path.read_bytes())
                path.write_bytes(moved)

    return cached(f"{package}-{suite}" if suite else package, _OWN_PATHS.pattern, build)
