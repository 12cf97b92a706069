"""Real source code from Debian: Linux, and perfctr, which PAPI's archive carries."""

import hashlib
import shutil
import tempfile
from pathlib import Path

from tests.lab.cache import RigMissing, cached, need_programs
from tests.lab.debian import run_step

PAPI = "pool/main/p/papi/papi_7.0.0.orig.tar.gz"
PAPI_SHA256 = "799dcc317a47da96beaeed445812ecb6ae49df7c0504a4569797c1f7d74c4fd2"


def sha256(path):
    return hashlib.sha256(path.read_bytes()).hexdigest()


def _mirror():
    need_programs("apt-get")
    listing = ["apt-get", "indextargets", "--no-release-info", "--format=$(RELEASE) $(REPO_URI)"]
    for line in run_step(listing).splitlines():
        if line.startswith("bookworm "):
            return line.split()[1]
    raise RigMissing("apt has no source for Debian 12")


def _perfctr():
    def build(folder):
        archive = folder / "papi.tar.gz"
        download = ["/usr/lib/apt/apt-helper", "download-file"]
        run_step([*download, _mirror() + PAPI, archive, f"SHA256:{PAPI_SHA256}"])
        inner = ["--wildcards", "--strip-components=2", "*/src/perfctr-2.6.x"]
        run_step(["tar", "-xf", archive, "-C", folder, "--no-same-owner", *inner])

    return cached("perfctr-source", PAPI_SHA256, build)


def perfctr_archive():
    return _perfctr() / "papi.tar.gz"


def perfctr_tree():
    return _perfctr() / "perfctr-2.6.x"


def _apt(folder, source):
    """Returns the start of an apt-get command that knows only `source`, and works in `folder`."""
    (folder / "lists/partial").mkdir(parents=True)
    (folder / "sources.list").write_text(f"{source} main\n")
    apt = ["apt-get", f"-oDir::State::lists={folder}/lists", f"-oDir::Cache={folder}"]
    apt += [f"-oDir::Etc::sourcelist={folder}/sources.list", "-oDir::Etc::sourceparts=-"]
    run_step([*apt, "update"])
    return apt


def download_package(name, suite="bookworm"):
    """Returns a package of Debian's, as it was when first asked for."""

    def build(folder):
        run_step([*_apt(folder / "apt", f"deb {_mirror()} {suite}"), "download", name], cwd=folder)
        shutil.rmtree(folder / "apt")

    return next(cached(name, suite, build).glob("*.deb"))


def linux_package():
    return download_package("linux-source-6.1")


def unpack_source_package(name, tree):
    """Puts Debian 12's source of a package, with its patches, in the new folder `tree`."""
    need_programs("dpkg-source")
    with tempfile.TemporaryDirectory() as name_of_folder:
        folder = Path(name_of_folder)
        apt = _apt(folder, f"deb-src {_mirror()} bookworm")
        run_step([*apt, "source", "--download-only", name], cwd=folder)
        run_step(["dpkg-source", "--extract", next(folder.glob("*.dsc")), tree])
