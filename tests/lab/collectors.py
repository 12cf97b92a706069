"""A systemd container with real PCP and sysstat, as Debian installs them."""

import os
from unittest import mock

from tests.lab.container import Container


def collectors_container():
    # PCP's package fails to install if it cannot start its services.
    with mock.patch.dict(os.environ, SYSTEMD_OFFLINE="1"):
        # Without the capability, podman's seccomp filter keeps the perfevent agent from counting.
        options = ["--cap-add=SYS_ADMIN"]
        return Container("bookworm", ["pcp", "pcp-gui", "sysstat"], network="none", options=options)
