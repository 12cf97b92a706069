"""Keeps what this version writes, in saved/VERSION: python -m tests.compatibility.produce

It all comes from guests, so it holds real counts and nothing of the machine that made it.
"""

import base64
import io
import sys
import tarfile
import tempfile
from pathlib import Path

from hwcheck import __version__, areas, spec
from tests.compatibility.names import spec_fields
from tests.lab.small_guest import SmallGuest
from tests.lab.x86_guest import X86Guest
from tests.support import CHECKOUT, hwcheck

HERE = Path(__file__).parent
EVERY_KEY = HERE / "every-key.toml"


def keys_in(value, prefix=""):
    if isinstance(value, list):
        for item in value:
            yield from keys_in(item, prefix)
    elif isinstance(value, dict):
        for key, item in value.items():
            yield prefix + key
            is_users_own = prefix == "metrics.recipes." and isinstance(item, dict)
            yield from keys_in(item, prefix if is_users_own else f"{prefix}{key}.")


def produced(packed):
    files = {
        "/hwcheck": packed,
        "/tmp/produce.sh": HERE / "produce.sh",
        "/tmp/every-key.toml": EVERY_KEY,
        "/tmp/job.slurm": CHECKOUT / "tests/drafts/archer2.slurm",
    }
    with SmallGuest("arm64", cpus=1, files=files) as guest:
        for paranoid, stage in ((3, "while-shut-out"), (2, "while-allowed")):
            guest.run(f"sysctl kernel.perf_event_paranoid={paranoid}", check=True)
            guest.run(f"/tmp/produce.sh {stage} >/dev/null", "alice", timeout=3600, check=True)
        yield saved_in(guest)
    with X86Guest("rome", cores=1, files=files) as guest:
        guest.run("sysctl kernel.perf_event_paranoid=0", check=True)
        guest.run("/tmp/produce.sh on-epyc >/dev/null", "alice", timeout=3600, check=True)
        yield saved_in(guest)


def saved_in(guest):
    return base64.b64decode(guest.run("tar c -C saved . | base64", "alice", check=True).stdout)


def main():
    folder = HERE / "saved" / __version__
    if folder.exists():
        sys.exit(f"{folder} is there already, and a released version's files never change")
    unused = spec_fields().keys() - set(keys_in(spec.load(str(EVERY_KEY), areas.ALL).content))
    if unused:
        sys.exit(f"First add to {EVERY_KEY}: {', '.join(sorted(unused))}")
    with tempfile.TemporaryDirectory() as scratch:
        hwcheck("pack", "-o", f"{scratch}/hwcheck", check=True)
        archives = list(produced(Path(scratch, "hwcheck")))
    for data in archives:
        with tarfile.open(fileobj=io.BytesIO(data)) as archive:
            for member in filter(tarfile.TarInfo.isfile, archive):
                path = folder / member.name
                path.parent.mkdir(parents=True, exist_ok=True)
                path.write_bytes(archive.extractfile(member).read())


if __name__ == "__main__":
    main()
