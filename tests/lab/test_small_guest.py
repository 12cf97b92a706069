import json
import random
import statistics
from pathlib import Path

import pytest

from tests.lab.qemu import GuestError
from tests.lab.small_guest import SmallGuest

pytestmark = pytest.mark.rig
FILES = {"/count_loop.py": Path(__file__).with_name("count_loop.py")}


@pytest.fixture(scope="module")
def arm():
    with SmallGuest("arm64", files=FILES) as guest:
        yield guest


@pytest.fixture
def power():
    with SmallGuest("ppc64el", files=FILES) as guest:
        yield guest


@pytest.mark.parametrize(("name", "pmu"), [("arm", "armv8_pmuv3"), ("power", "cpu")])
def test_a_stock_kernel_counts_a_known_loop_on_each_cpu_for_root_alone(request, name, pmu):
    guest = request.getfixturevalue(name)
    assert pmu in guest.run("ls /sys/bus/event_source/devices").stdout.split()
    assert guest.run("cat /proc/sys/kernel/perf_event_paranoid").stdout == "3\n"
    command = "python3 /count_loop.py 1000000 5"
    assert guest.run(command, user="alice").stderr == "Permission denied\n"
    counts = json.loads(guest.run(command, check=True).stdout)
    assert [statistics.median(cpu) for cpu in counts] == pytest.approx([2_000_000] * 2, rel=0.01)


def test_a_command_has_its_own_user_streams_and_status(arm):
    done = arm.run("id -u; cat; pwd >/dev/stderr; exit 7", user="alice", stdin=b"in")
    assert (done.returncode, done.stdout, done.stderr) == (7, "1000\nin", "/home/alice\n")


def test_data_larger_than_a_pipe_travels_both_ways(arm):
    data = random.Random(0).randbytes(300_000)
    arm.put("/new folder/file", data.hex(), 0o600)
    assert arm.run("cat '/new folder/file'").stdout == data.hex()
    assert arm.run("cat '/new folder/file'", user="nobody").returncode == 1


def test_a_background_process_outlives_its_command(arm):
    pid = arm.run("mkfifo /tmp/go; (cat /tmp/go; echo more; sleep 999) & echo $!").stdout.strip()
    assert arm.run(f"echo >/tmp/go; sleep 0.2; kill {pid}").returncode == 0


def test_a_hang_is_explained_and_the_guest_goes_on(arm):
    arm.run("echo '<0>last words' >/dev/kmsg", check=True)
    with pytest.raises(GuestError, match=r"(?s)`sleep 999` took over 1 s.*last words"):
        arm.run("sleep 999", timeout=1)
    assert arm.run("echo alive").stdout == "alive\n"


def test_python_finds_its_bytecode(arm):
    log = arm.run("python3 -I -B -v -c 'import json'", user="alice").stderr
    assert "json/__pycache__/__init__.cpython-311.pyc matches" in log


def test_a_guest_that_dies_says_why():
    guest = SmallGuest("arm64", cpu="no-such-cpu")
    with pytest.raises(GuestError, match=r"(?s)stopped while booting.*no-such-cpu"), guest:
        pass


def test_a_guest_can_lack_its_pmu_and_take_kernel_arguments():
    argument = "sysctl.kernel.perf_event_paranoid=1"
    with SmallGuest("arm64", cpus=1, cpu="cortex-a57,pmu=off", kernel_args=argument) as guest:
        assert guest.run("nproc; cat /proc/sys/kernel/perf_event_paranoid").stdout == "1\n1\n"
        assert "armv8" not in guest.run("ls /sys/bus/event_source/devices", check=True).stdout
