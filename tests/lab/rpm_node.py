"""Nodes that say they are Rocky Linux or SLES, with the real rpm, dnf and zypper.

They are Debian containers, and their packages are stand-ins. Those have the real names, the real
repositories and the chief real dependencies. Their files are Debian's builds of the same
programs, taken off the node beforehand, so a program works only once its package is installed.
"""

import json
import os
from pathlib import Path
from unittest import mock

from tests.lab.container import Container

DEBIANS = "linux-perf papi-tools libpapi-dev sysstat numactl pcp lmod python3-venv"
TOOLS = "rpm dnf zypper createrepo-c"

# For each repository, its packages and what they require. roles/base/vars/main/packages.yml
# names the sources.
ROCKY = {
    "os-release": 'ID="rocky"\nID_LIKE="rhel centos fedora"\nVERSION_ID="8.10"\n',
    "folder": "/etc/yum.repos.d",
    "repositories": {
        "baseos": {
            "bash": "",
            "numactl": "numactl-libs",
            "numactl-libs": "",
            "slang": "",
            "lm_sensors-libs": "",
            "pkgconf-pkg-config": "",
        },
        "appstream": {
            "perf": "numactl-libs slang libbabeltrace",
            "libbabeltrace": "",
            "papi": "papi-libs",
            "papi-libs": "libpfm",
            "papi-devel": "papi papi-libs pkgconf-pkg-config",
            "libpfm": "",
            "sysstat": "lm_sensors-libs pcp-libs",
            "pcp": "pcp-libs pcp-selinux libuv",
            "pcp-libs": "pcp-conf",
            "pcp-conf": "",
            "pcp-selinux": "",
            "libuv": "",
            "pcp-pmda-perfevent": "pcp pcp-libs libpfm",
            "python36": "",
        },
        "powertools": {"lua-filesystem": "", "lua-posix": ""},
        "epel": {
            "Lmod": "lua-filesystem lua-json lua-posix lua-term",
            "lua-json": "",
            "lua-term": "",
        },
    },
}
SLES = {
    "os-release": 'ID="sles"\nID_LIKE="suse"\nVERSION_ID="15.6"\n',
    "folder": "/etc/zypp/repos.d",
    "repositories": {
        "basesystem": {
            "bash": "",
            "numactl": "libnuma1",
            "libnuma1": "",
            "sysstat": "",
            "python3": "",
            "tcl": "",
        },
        "development-tools": {
            "perf": "libnuma1",
            "papi": "libpapi",
            "libpapi": "libpfm4",
            "papi-devel": "papi libpapi linux-glibc-devel",
            "linux-glibc-devel": "",
            "libpfm4": "",
            "pcp": "libpcp3",
            "libpcp3": "pcp-conf",
            "pcp-conf": "",
            "pcp-pmda-perfevent": "libpcp3 libpfm4",
        },
        "hpc": {
            "lua-lmod": "lua53-luafilesystem lua53-luaposix lua53-luaterm tcl",
            "lua53-luafilesystem": "",
            "lua53-luaposix": "",
            "lua53-luaterm": "",
        },
    },
}


class RpmNode(Container):
    """`with RpmNode(ROCKY) as node:` has every repository enabled, and only bash installed."""

    def __init__(self, system, options=()):
        with mock.patch.dict(os.environ, SYSTEMD_OFFLINE="1"):  # for PCP's package
            super().__init__(packages=f"{TOOLS} {DEBIANS}".split(), network="none", options=options)
        self.system = system

    def _start(self):
        super()._start()
        self.put(Path(__file__).with_name("rpm_stand_ins.py"), "/root/stand_ins.py")
        self.run("python3 /root/stand_ins.py", input=json.dumps(self.system["repositories"]))
        self.run("rm /etc/os-release")
        self.write("/etc/os-release", self.system["os-release"])
        for name in self.system["repositories"]:
            self.set_repository(name)

    def set_repository(self, name, enabled=True):
        """A name that the system does not have gives a dead repository."""
        lines = [f"[{name}]", f"name={name}", f"baseurl=file:///var/repositories/{name}"]
        lines += [f"enabled={enabled:d}", "gpgcheck=0", "autorefresh=1", "skip_if_unavailable=0"]
        self.write(f"{self.system['folder']}/{name}.repo", "\n".join([*lines, ""]))

    def script(self, package, stage, text):
        """Has the package's `pre`, `post` or `preun` script run this shell text, if not empty."""
        self.write(f"/run/scripts/{package}.{stage}", text)

    def installed(self):
        return set(self.run("rpm -qa --queryformat '%{NAME}\n'").stdout.split()) - {"bash"}
