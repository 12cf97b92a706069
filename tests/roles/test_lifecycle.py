"""Every role in a systemd container: a dry run, a run, a second run, and the undo.

The tests of one Debian release share its container, and run in this order.
"""

import json
import shlex
import xml.etree.ElementTree as ElementTree
from pathlib import Path

import pytest
import testinfra

from tests.lab.container import Container
from tests.roles.records import KEPT_RECORD, shapes
from tests.roles.running import EVERYTHING, only, play
from tests.roles.snapshot import REMOVE_KEPT_PMCD_CONF, difference, snapshot
from tests.roles.staging import MAY_COUNT, stage_site

pytestmark = pytest.mark.rig

SUITES = [
    "bookworm",
    pytest.param("bullseye", marks=pytest.mark.slow),
    pytest.param("trixie", marks=pytest.mark.slow),
]
FETCH_FROM = Path(__file__).with_name("fetch_from.py")
FETCH_OVER_THE_NETWORK = "pmprobe -v -h 10.0.2.100 hinv.ncpu 2>&1"  # the container's own address
TIMEFMT = 'it\'s "%E" $(touch /tmp/ran) `touch /tmp/ran` \\ é!'


@pytest.fixture(scope="module", params=SUITES)
def node(request):
    with Container(request.param, options=MAY_COUNT) as node:
        stage_site(node)
        node.fresh = snapshot(node.run)
        node.paranoid = node.run("cat /proc/sys/kernel/perf_event_paranoid").stdout
        yield node


@pytest.fixture(scope="module")
def applied(node):
    return play("setup.yml", node.inventory(), *EVERYTHING)


@pytest.fixture(scope="module")
def host(node, applied):
    return testinfra.get_host(f"ssh://{node.name}", ssh_config=str(node.ssh_config), timeout=120)


def login(host, script):
    return host.check_output("su --login alice --command %s", script)


def test_check_mode_on_a_fresh_node_shows_diffs_and_changes_nothing(node):
    played = play("setup.yml", node.inventory(), *EVERYTHING, "--check", "--diff")
    assert played.changed == 8
    for line in ("+kernel.perf_event_paranoid = 0", "+linux-perf", "+PMCD_LOCAL=0"):
        assert line in played.output
    assert difference(node.fresh, snapshot(node.run)) == []
    assert node.run("ls /var/lib/apt/lists | grep Packages", check=False).stdout == ""


def test_a_container_is_software_ready_and_its_hosts_kernel_is_left(node, applied, host):
    assert applied.changed == 8
    assert applied.said("msg: software-ready")
    assert host.file("/proc/sys/kernel/perf_event_paranoid").content_string == node.paranoid
    record = json.loads(host.file("/var/lib/hwcheck/undo/record.json").content_string)
    kinds = {change["kind"] for changes in record["changes"].values() for change in changes}
    assert not kinds & {"value", "module", "readable"}
    assert shapes(record) <= shapes(json.loads(KEPT_RECORD.read_text()))


def test_access(host):
    settings = host.file("/etc/sysctl.d/99-zz-hwcheck.conf").content_string.splitlines()[1:]
    assert settings == ["kernel.perf_event_paranoid = 0", "kernel.nmi_watchdog = 0"]
    assert "hwcheck" in host.user("alice").groups
    limits = host.file("/etc/security/limits.d/zz-hwcheck.conf").content_string
    assert "* soft memlock 65536\n* hard memlock unlimited\n" in limits


def test_perf_counts_under_a_kernel_that_is_not_the_distributions(host):
    counted = host.check_output("perf stat -x, -e page-faults true 2>&1")
    assert int(counted.split(",")[0]) > 0


def test_papi_runs(host):
    assert login(host, "papi_version").startswith("PAPI Version")


def test_sysstat_has_a_sample_and_its_timer_runs(host):
    assert host.service("sysstat-collect.timer").is_running
    assert host.service("sysstat").is_enabled
    host.check_output("sleep 1; systemctl start sysstat-collect.service")
    assert "Average:" in login(host, "LC_ALL=C sar -u")
    assert host.exists("numastat")


def test_pmcd_answers_and_its_agent_counts(host):
    assert host.service("pmcd").is_running
    assert int(login(host, "pmprobe -v hinv.ncpu").split()[2]) >= 1
    counted = login(host, "pmprobe -v perfevent.hwcounters.perf__CPU_CLOCK.value").split()
    assert int(counted[2]) > 0
    sampled = host.file("/etc/hwcheck/pmdumptext.conf").content_string.splitlines()[2:]
    assert sampled == ["node:kernel.all.cpu.user", f"node:{counted[0]}"]
    for daemon in ("pmlogger", "pmie", "pmproxy"):
        assert not host.service(daemon).is_running
        assert not host.service(daemon).is_enabled


def test_pmcd_serves_the_collector_and_nobody_else(node, host):
    def fetch_from(address):
        done = node.run(f"python3 - {address} 2>&1", input=FETCH_FROM.read_text(), check=False)
        return done.stdout

    assert fetch_from("127.0.0.2").startswith("hinv.ncpu 1 ")
    assert "No permission" in fetch_from("127.0.0.3")
    assert node.run(FETCH_OVER_THE_NETWORK, check=False).stdout.startswith("hinv.ncpu 1 ")


def test_a_login_gets_the_sites_variables_as_text(host):
    assert login(host, "printenv TIMEFMT") == TIMEFMT
    assert not host.file("/tmp/ran").exists
    assert login(host, "echo $WORKAREA $OMP_NUM_THREADS") == "/scratch/work/alice 4"
    assert login(host, "echo $PATH").startswith("/opt/site/bin:")
    assert host.file("/scratch/work/alice").user == "alice"
    assert host.file("/scratch/results").mode == 0o2770


def test_a_batch_script_gets_them_too_and_keeps_its_own_changes(host):
    inner = "OMP_NUM_THREADS=9 bash -c 'echo $OMP_NUM_THREADS $CMS_HOOK'"
    script = f"module load site-python/3; echo $SITE_NOTE; {inner}"
    job = f"cd; bash -u -c {shlex.quote(script)}"
    # su without --login goes through PAM, as cron and Slurm do, and reads no profile.
    said = host.check_output("env -i /bin/su --shell /bin/sh alice --command %s", job)
    assert said.splitlines() == ['a "quoted" ]] é', "9 ran"]


def test_the_venv_sits_on_the_sites_python(host):
    code = "import analysis, sitelib; print(analysis.VERSION, sitelib.__file__)"
    said = login(host, f"module load site-python/3; /opt/site/venv/bin/python -B -c '{code}'")
    assert said == "1.0 /srv/site-python/sitelib.py"


def test_the_venv_is_roots_though_root_ran_none_of_the_sites_python(host):
    assert host.file("/tmp/site-python-users").content_string.split()[0] == "nobody"
    assert "root" not in host.file("/tmp/site-python-users").content_string
    assert (
        host.check_output("find /opt/site/venv ! -type l ! -user root -o -type f -perm /22") == ""
    )
    assert " from /opt/site/venv/" in login(host, "/opt/site/venv/bin/pip --version")


def test_a_package_that_would_hide_the_sites_fails_and_the_last_venv_stays(node, host):
    options = [*EVERYTHING, *only("site")]
    greedy = {"hwcheck_site_venv_packages": ["greedy"]}
    played = play("setup.yml", node.inventory(), *options, fails=True, **greedy)
    assert played.said("Building /opt/site/venv failed")
    assert "sitelib" in played.output
    assert login(host, "/opt/site/venv/bin/python -B -c 'import analysis; print(1)'") == "1"


def test_the_cms_layout(host):
    assert login(host, "echo $CMS_PATH $SCRAM_ARCH $CMS_HOOK") == "/opt/cms el9_amd64_gcc12 ran"
    assert host.file("/opt/cms/SITECONF/local").linked_to == "/opt/cms/SITECONF/T3_XX_Lab"
    config = host.file("/opt/cms/SITECONF/local/JobConfig/site-local-config.xml").content_string
    site = ElementTree.fromstring(config).find("site")
    assert site.get("name") == "T3_XX_Lab"
    assert site.find(".//server").get("url") == "http://localhost:8000/Frontier?a=1&b=2"


def test_quiet_is_set_for_the_next_boot(host):
    assert host.service("hwcheck-quiet").is_enabled
    host.check_output("systemd-analyze verify hwcheck-quiet.service")


def test_a_second_run_changes_nothing(node, applied):
    before = snapshot(node.run)
    assert play("setup.yml", node.inventory(), *EVERYTHING).changed == 0
    assert difference(before, snapshot(node.run)) == []


def test_without_a_collector_pmcd_listens_on_loopback_only(node, host):
    play("setup.yml", node.inventory(), *EVERYTHING, *only("pcp"), hwcheck_pcp_collectors=[])
    assert "refused" in node.run(FETCH_OVER_THE_NETWORK, check=False).stdout
    assert not host.file("/etc/pcp/pmcd/pmcd.conf").contains("hwcheck")


def test_a_default_run_with_nothing_to_change_makes_few_remote_calls(node, applied):
    play("setup.yml", node.inventory(), *only("access", "checker"))
    log = node.folder / "calls"
    ssh = node.folder / "counting-ssh"
    ssh.write_text(f'#!/bin/sh\necho >>{log}\nexec ssh "$@"\n')
    ssh.chmod(0o755)
    counted = {"ansible_ssh_executable": str(ssh), "ansible_ssh_transfer_method": "piped"}
    assert play("setup.yml", node.inventory(**counted)).changed == 0
    calls = len(log.read_text())
    print(f"remote calls: {calls}")
    assert 3 <= calls <= 6


def test_undo_in_check_mode_changes_nothing(node, applied):
    before = snapshot(node.run)
    assert "-linux-perf" in play("undo.yml", node.inventory(), "--check", "--diff").output
    assert difference(before, snapshot(node.run)) == []


def test_undo_of_one_role_leaves_the_others(node, host):
    assert play("undo.yml", node.inventory(), *only("papi")).changed == 1
    assert not host.exists("papi_version")
    assert host.package("libpfm4").is_installed  # came with PAPI, and pcp needs it
    assert host.exists("perf")


def test_an_undo_that_keeps_packages_leaves_their_daemons_off(node, host):
    play("undo.yml", node.inventory(), *only("pcp"), hwcheck_undo_packages=False)
    assert host.package("pcp").is_installed
    for daemon in ("pmcd", "pmlogger", "pmproxy"):
        assert not host.service(daemon).is_running
        assert not host.service(daemon).is_enabled


def test_undo_puts_the_files_back_and_keeps_what_was_collected(node, applied):
    node.run("rm -rf /scratch/work/alice")  # a work area with a user's files would stay
    node.write("/var/log/pcp/pmlogger/node/20260101.0", "an archive")
    history = node.run("systemctl stop sysstat-collect.timer; md5sum /var/log/sysstat/sa*").stdout
    play("undo.yml", node.inventory())
    assert node.run("md5sum /var/log/sysstat/sa*").stdout == history
    assert node.run("cat /var/log/pcp/pmlogger/node/20260101.0").stdout == "an archive"
    node.run(REMOVE_KEPT_PMCD_CONF)
    assert difference(node.fresh, snapshot(node.run)) == []
    assert node.run("grep -l ^pm /proc/[0-9]*/comm", check=False).stdout == ""
    assert play("undo.yml", node.inventory()).changed == 0
