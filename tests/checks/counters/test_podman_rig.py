import subprocess

import pytest

from tests.lab.container import PODMAN, image
from tests.support import Checked

pytestmark = pytest.mark.rig


def test_podmans_default_profile_is_named_as_seccomp(packed):
    limits = ["--ulimit=nofile=1024:1024", "--ulimit=nproc=4096:4096"]
    options = ["--rm", "--network=none", *limits, f"--volume={packed}:/hwcheck:ro"]
    check = ["/hwcheck", "--only", "counters", "--format", "json"]
    result = subprocess.run(
        [*PODMAN, "run", *options, image(), *check], capture_output=True, text=True
    )
    assert Checked(result).result("counters.access") == ("fail", "seccomp")
