"""Images to check, and the podman settings under which they run here."""

import hashlib
import subprocess
import uuid

from tests.lab.container import PODMAN, image
from tests.lab.debian import run_step

# No network, and limits that an unprivileged host can grant.
CONTAINERS_CONF = """\
[containers]
netns = "none"
default_ulimits = ["nofile=1024:1024", "nproc=4096:4096"]
[engine]
runtime = "runc"
"""


def with_tools():
    return image(packages=["linux-perf", "papi-tools"])


def changed(base, script, *instructions):
    """The image after a shell script, with instructions such as "USER nobody"."""
    key = hashlib.sha256(repr((base, script, instructions)).encode()).hexdigest()[:12]
    name = f"localhost/hwcheck-changed-{key}"
    if subprocess.run([*PODMAN, "image", "exists", name]).returncode:
        container = f"hwcheck-build-{uuid.uuid4().hex[:8]}"
        options = ["--network=none", "--ulimit=nofile=1024:1024", "--ulimit=nproc=4096:4096"]
        try:
            run_step([*PODMAN, "run", *options, "--name", container, base, "sh", "-ec", script])
            changes = [f"--change={instruction}" for instruction in instructions]
            run_step([*PODMAN, "commit", "--quiet", *changes, container, name])
        finally:
            subprocess.run([*PODMAN, "rm", "--force", container], capture_output=True)
    return name
