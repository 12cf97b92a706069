"""The playbooks through the real dnf and zypper. tests/lab/rpm_node.py says what stands in.

The tests of one system share its node, and each leaves it as it found it.
"""

import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.lab.rpm_node import ROCKY, SLES, RpmNode
from tests.roles.first_release import first_release
from tests.roles.running import EVERYTHING, command, kill_when, only, play
from tests.roles.snapshot import REMOVE_KEPT_PMCD_CONF, difference, snapshot
from tests.roles.staging import MAY_COUNT, stage_site

pytestmark = [pytest.mark.rig, pytest.mark.slow]

SYSTEMS = {"dnf": ROCKY, "zypper": SLES}
only_dnf = pytest.mark.parametrize("running_node", ["dnf"], indirect=True)
HOLD = "touch /run/held; while [ -e /run/held ]; do sleep 1; done"
NOTE_WHEN_LOCKED = """#!/bin/sh
said=$("/usr/bin/${0##*/}" "$@" 2>&1)
status=$?
printf '%s\\n' "$said"
case $said in *locked* | *"transaction lock"*) touch /run/ran ;; esac
exit $status
"""
KILL = "kill -9 $(grep -lxE 'python3.*|dnf|[zZ]ypp.*|rpm' /proc/[0-9]*/comm | cut -d/ -f3)"


@pytest.fixture(scope="module", params=SYSTEMS)
def running_node(request):
    with RpmNode(SYSTEMS[request.param], MAY_COUNT) as node:
        stage_site(node)
        node.manager = request.param
        node.library = {"dnf": "libpfm", "zypper": "libpfm4"}[node.manager]  # papi needs it
        yield node


@pytest.fixture
def node(running_node):
    node = running_node
    node.fresh = snapshot(node.run)
    yield node
    node.run("rm -rf /run/scripts /run/held /run/ran /var/lib/hwcheck")
    if node.installed():
        node.run(f"rpm --erase {' '.join(node.installed())}")
    node.run(f"rm -f {node.system['folder']}/dead.repo")
    node.write("/etc/os-release", node.system["os-release"])
    for name in node.system["repositories"]:
        node.set_repository(name)


def setup(node, *options, **keywords):
    return play("setup.yml", node.inventory(), *options, **keywords)


def undo(node, *options, **keywords):
    node.run("rm -rf /scratch/work/alice")  # a work area with a user's files would stay
    return play("undo.yml", node.inventory(), *options, **keywords)


def is_untouched(node):
    # rpm keeps a copy of a file that PCP's own scripts have rewritten.
    node.run(f"rm -f /etc/pcp/pmcd/pmcd.conf.rpmsave; {REMOVE_KEPT_PMCD_CONF}")
    left = [*node.installed(), *difference(node.fresh, snapshot(node.run))]
    assert not left, "\n".join(left[:40])
    return True


def kill_in_a_script(node, package, *options, **keywords):
    node.script(package, "post", HOLD)
    kill_when(
        node, "test -e /run/held", command("setup.yml", node.inventory(), *options), **keywords
    )
    node.run(f"{KILL}; rm /run/held")
    node.script(package, "post", "touch /run/ran")


def test_every_role_beside_a_dead_repository_then_a_second_run_and_an_undo(node):
    node.set_repository("dead")
    assert setup(node, *EVERYTHING, "--check", "--diff").said("+pcp-pmda-perfevent")
    assert node.installed() == set()
    played = setup(node, *EVERYTHING)
    assert played.said("msg: software-ready")
    assert played.said("The repository dead cannot be read")
    on_offer = {name for packages in node.system["repositories"].values() for name in packages}
    assert node.installed() == on_offer - {"bash"}
    assert "Average:" in node.run("sleep 1; systemctl start sysstat-collect; sar -u").stdout
    assert node.run("pmprobe -v perfevent.active").stdout.split()[2] != "0"
    job = "BASH_ENV=/etc/hwcheck/batch.sh bash -c 'module load site-python/3; echo $PYTHONPATH'"
    assert node.run(f"SLURM_NODELIST=node {job}", user="alice").stdout == "/srv/site-python\n"
    assert setup(node, *EVERYTHING).changed == 0

    undo(node, *only("papi"))
    gone = on_offer - node.installed()
    assert "papi" in gone and not gone & {node.library, "python36", "python3"}
    undo(node)
    node.run(f"rm {node.system['folder']}/dead.repo")
    assert is_untouched(node)


def test_a_repository_that_is_not_enabled_is_named_before_anything_changes(node):
    cases = {
        "dnf": {
            "powertools": "has lua-filesystem, lua-posix. Enable PowerTools: dnf config-manager",
            "epel": "has Lmod. Enable EPEL: dnf install epel-release",
        },
        "zypper": {
            "development-tools": "SUSEConnect -p sle-module-development-tools/15.6/",
            "hpc": "has lua-lmod. Enable the HPC module: SUSEConnect -p sle-module-hpc/15.6/",
        },
    }
    advice = cases[node.manager]
    for count, name in enumerate(advice, 1):
        node.set_repository(name, enabled=False)
        played = setup(node, *EVERYTHING, fails=True)
        assert sum(map(played.said, advice.values())) == count and played.said(advice[name])
    for name in advice:
        node.set_repository(name)
    assert is_untouched(node)


@only_dnf
@pytest.mark.parametrize(
    ("release", "words"),
    [
        ('ID="rhel"\nVERSION_ID="9.4"', "repos --enable codeready-builder-for-rhel-9-"),
        ('ID="almalinux"\nID_LIKE="rhel"\nVERSION_ID="10.0"', "--set-enabled crb"),
    ],
    ids=["rhel", "alma"],
)
def test_each_system_has_its_own_name_for_it(node, release, words):
    node.write("/etc/os-release", release)
    node.set_repository("powertools", enabled=False)
    played = setup(node, *EVERYTHING, *only("site"), "--check", fails=True)
    assert played.said(words) and not played.said("--set-enabled powertools")


def test_setup_and_undo_wait_for_a_lock(node):
    other = {"dnf": "libuv", "zypper": "tcl"}[node.manager]
    node.script(other, "post", HOLD)
    by_rpm = f"rpm --install /var/repositories/*/*/{other}-1*"
    by_manager = f"{node.manager} install -y {other}"
    wrappers = " ".join(f"/usr/local/bin/{name}" for name in (node.manager, "rpm"))
    node.run(f"tee {wrappers}; chmod +x {wrappers}", input=NOTE_WHEN_LOCKED)
    try:
        for playbook, holder in ((setup, by_rpm), (undo, by_rpm), (setup, by_manager)):
            with ThreadPoolExecutor() as pool:
                held = pool.submit(node.run, f"PATH=/usr/bin:/usr/sbin {holder}")
                node.run("until [ -e /run/held ]; do sleep 1; done", timeout=300)
                played = pool.submit(playbook, node, *only("perf"))
                while node.run("rm /run/ran", check=False).returncode and not played.done():
                    time.sleep(2)
                has_waited = not played.done()
                node.run("rm /run/held")
                assert played.result().changed and has_waited and held.result()
            node.run(f"rpm --erase {other}; rm -f /run/ran")
            assert ("perf" in node.installed()) == (playbook is setup)
    finally:
        node.run(f"rm {wrappers}")


def test_a_script_that_fails_after_its_package_is_installed_is_a_warning(node):
    node.script("perf", "post", "exit 1")
    assert setup(node, *only("perf")).said("perf is installed, but one of its scripts failed")
    assert "perf" in node.installed()


def test_a_script_that_keeps_a_package_out_or_in_stops_each_run_until_it_is_mended(node):
    node.script(node.library, "pre", "echo not today; exit 1")
    for _ in range(2):  # rpm may have gone on with the packages that need it
        assert setup(node, *only("papi"), fails=True).said("not today")
    node.script(node.library, "pre", "")
    setup(node, *only("papi"))
    assert {node.library, "papi", "papi-devel"} <= node.installed()

    node.script("papi", "preun", "exit 1")
    assert undo(node, fails=True).said("scriptlet failed")
    assert {node.library, "papi"} <= node.installed()
    node.script("papi", "preun", "")
    undo(node)
    assert is_untouched(node)


def test_a_run_killed_in_a_script_is_finished_by_the_next(node):
    kill_in_a_script(node, "perf", *only("perf"))
    assert "perf" in node.installed()
    setup(node, *only("perf"))
    node.run("test -e /run/ran")
    assert setup(node, *only("perf")).changed == 0
    undo(node)
    assert is_untouched(node)


def test_a_run_killed_among_the_dependencies_is_undone(node):
    kill_in_a_script(node, node.library, *only("papi"))
    assert node.library in node.installed() and "papi" not in node.installed()
    undo(node)
    assert is_untouched(node)


def test_what_the_admin_has_asked_for_or_installed_since_stays(node):
    setup(node, *only("perf", "papi"))
    claim = {
        "dnf": "dnf -y mark install libpfm",
        "zypper": "sed -i /libpfm/d /var/lib/zypp/AutoInstalled",
    }
    node.run(f"{claim[node.manager]}; rpm --install /var/repositories/*/*/numactl-1*")
    assert undo(node).said("These stay, for packages installed since")
    libnuma = {"dnf": "numactl-libs", "zypper": "libnuma1"}[node.manager]
    assert node.installed() == {node.library, "numactl", libnuma}


def test_packages_come_from_a_folder(node):
    for name in node.system["repositories"]:
        node.set_repository(name, enabled=False)
    names = "perf-1|numactl-libs|libnuma1|slang|libbabeltrace"
    node.run(f"mkdir /run/rpms; cp $(ls /var/repositories/*/*/* | grep -E '/({names})') /run/rpms")
    folder = ["-e", "hwcheck_base_package_folder=/run/rpms"]
    kill_in_a_script(node, "perf", *only("perf"), *folder)
    setup(node, *only("perf"), *folder)
    node.run("test -e /run/ran && perf --version")
    undo(node)
    assert node.installed() == set()


def test_what_the_first_release_set_up_is_undone(node):
    setup(node, *EVERYTHING, cwd=first_release())
    assert {"perf", "pcp"} <= node.installed()
    undo(node)
    assert is_untouched(node)
    kill_in_a_script(node, "perf", *only("perf"), cwd=first_release())
    undo(node)
    assert is_untouched(node)
