"""Debian's gVisor, unpacked so that the host gets no runtime installed."""

from tests.lab.cache import cached, need_programs, need_root
from tests.lab.debian import run_step


def prefix(folder):
    """Runs a command in a sandbox that sees the host's files and has no network."""
    need_root("gVisor makes namespaces")
    need_programs("apt-get", "dpkg-deb")

    def build(tree):
        run_step(["apt-get", "download", "runsc"], cwd=tree)
        (archive,) = tree.glob("*.deb")
        run_step(["dpkg-deb", "--extract", archive, tree])
        archive.unlink()

    runsc = cached("gvisor", "runsc", build) / "usr/bin/runsc"
    # runsc gives its standard streams to nobody, so none may be the host's /dev/null.
    piped = ["sh", "-c", ': | "$@"', "sh"]
    return [*piped, runsc, f"--root={folder}/runsc", "--network=none", "--ignore-cgroups", "do"]
