"""One image is set up in its chroot, and booted from RAM on the modelled Xeon and EPYC."""

import os
import re
import subprocess
from pathlib import Path

import pytest

from tests.lab import diskless
from tests.lab.debian import run_step
from tests.roles.running import play
from tests.roles.test_pmu_node import AREAS, failures
from tests.support import Checked

pytestmark = [pytest.mark.rig, pytest.mark.slow]

VARIABLES = {
    "hwcheck_access_level": "system",
    "hwcheck_access_energy": True,
    "hwcheck_access_users": ["alice"],
    "hwcheck_pcp_enabled": True,
    "hwcheck_pcp_pmdumptext": True,
    "hwcheck_quiet_enabled": True,
    "hwcheck_checker_spec": {"energy": {"routes": ["powercap", "perf"]}, "uncore": {}},
}
# The folders that xCAT's sample lists leave out, apt's downloads, and the graphics of pcp-gui.
EXCLUDES = [
    *("./boot*", "./usr/include*", "./usr/share/man*", "./usr/share/doc*", "./usr/share/i18n*"),
    *("./usr/share/zoneinfo*", "./tmp*", "./var/cache/apt/*", "./var/lib/apt/lists/*"),
    *("*/libLLVM*", "*/dri/*", "*/libz3*"),
]


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    """Laid out as Warewulf's images are."""
    folder = tmp_path_factory.mktemp("compute")
    diskless.new_image(folder / "rootfs")
    (folder / "before").touch()
    played = play("setup.yml", "inventory/image.yml", ansible_host=str(folder), **VARIABLES)
    assert played.said("software-ready")
    yield folder / "rootfs"
    run_step(["rm", "-rf", "--one-file-system", folder])


@pytest.fixture(scope="module")
def archive(root):
    diskless.pack(root, root.with_name("image.cpio"), EXCLUDES)
    return root.with_name("image.cpio")


@pytest.fixture(scope="module", params=["xeon", "rome"])
def node(request, archive):
    with diskless.DisklessNode(request.param, archive) as node:
        yield node


def test_nothing_of_the_build_host_is_in_the_image(root):
    host = os.uname()
    cpus = re.findall(r"model name\s*: (.+)", Path("/proc/cpuinfo").read_text())
    kernel = [] if (root / "lib/modules" / host.release).exists() else [host.release]
    words = [f"-e{word}" for word in {*kernel, *cpus}]
    written = ["find", root, "-type", "f", "-cnewer", root.with_name("before")]
    search = [*written, "-exec", "grep", "-lIF", *words, "{}", "+"]
    assert subprocess.run(search, capture_output=True, text=True).stdout == ""
    assert (root / "etc/resolv.conf").read_text() == "nameserver 10.0.2.3\n"


def test_a_node_boots_it_from_ram_with_no_failed_unit(node):
    assert node.run("stat --file-system --format=%T /").stdout == "tmpfs\n"
    assert node.run("systemctl --failed --no-legend", check=True).stdout == ""


def test_it_is_ready_for_a_user_with_no_further_step(node):
    report = Checked(node.run("hwcheck --node --format json", user="alice", timeout=1800))
    assert (report.verdict, failures(report)) == ("ready", set())
    passed = {check["id"] for check in report.checks.values() if check["status"] == "pass"}
    assert {name.partition(".")[0] for name in passed} >= {*AREAS, "pcp", "perf", "sysstat"}


def test_pcp_has_the_energy_that_this_cpu_counts(node):
    probed = node.run("pmprobe -v perfevent.hwcounters.power", user="alice").stdout
    counted = re.findall(r"power\.energy_(\w+)\.value 2 [1-9]", probed)
    assert set(counted) == ({"pkg", "ram"} if node.model == "xeon" else {"pkg"}), probed
