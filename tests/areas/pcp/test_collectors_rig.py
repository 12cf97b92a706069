"""Real pmcd with its perfevent agent, and real sysstat, in one container with no network."""

import pytest

from tests.lab.collectors import collectors_container
from tests.support import Checked

pytestmark = [pytest.mark.rig, pytest.mark.slow]

AGENT = "/var/lib/pcp/pmdas/perfevent"
CLOCK = "perfevent.hwcounters.perf__PERF_COUNT_SW_CPU_CLOCK.value"
RAPL = "perfevent.hwcounters.rapl__RAPL_ENERGY_GPU.value"
MISSPELT = "perfevent.hwcounters.software.minor_faults.value"
EVENTS = "[perf]\nperf::PERF_COUNT_SW_CPU_CLOCK cpu\n[dynamic]\nsoftware.minor_faults\n"


@pytest.fixture(scope="module")
def node(packed):
    with collectors_container() as container:
        container.put(packed, "/hwcheck")
        container.run("systemctl stop pmlogger pmie pmproxy; systemctl start pmcd")
        yield container


def check(node, spec, options=""):
    command = f"cat >/tmp/spec.toml; /hwcheck --spec /tmp/spec.toml --format json {options}"
    return Checked(node.run(command, user="nobody", input=spec, check=False))


def install_agent(node, events):
    node.write(f"{AGENT}/perfevent.conf", events)
    node.run(f"cd {AGENT} && ./Install")


def test_metrics(node):
    names = ["kernel.all.load[5]", "kernel.all.load[7]", "kernel.all.lod", "nfs.client.calls"]
    names += ["kernel.uname", "sample.long.one"]
    report = check(node, f"[pcp]\nmetrics = {names}")
    assert [report.result(f"pcp.metric {name}") for name in names] == [
        ("pass", None),
        ("absent", "pcp-metric-unknown"),
        ("absent", "pcp-metric-unknown"),
        ("fail", "pcp-no-values"),
        ("pass", None),
        ("absent", "pcp-agent-missing"),
    ]
    assert "did you mean 'kernel.all.load'" in report["pcp.metric kernel.all.lod"]["summary"]


def test_a_column_that_pmdumptext_drops_is_caught(node):
    good = ["localhost:kernel.all.load[5]", "localhost:44321:hinv.ncpu"]
    lines = [*good, f"localhost:{RAPL}", "localhost:44399:hinv.ncpu"]
    node.write("/tmp/columns", "# a comment\r\n\r\n" + "".join(f"{line}\r\n" for line in lines))
    header = node.run("pmdumptext -m -l -s 1 -d , -c /tmp/columns").stdout.splitlines()[0]
    assert header.count(",") == len(good)
    report = check(node, '[pcp]\nconfig = "/tmp/columns"')
    assert [line for line in lines if report[f"pcp.metric {line}"]["status"] == "pass"] == good
    assert report.result("pcp.pmcd localhost:44399") == ("fail", "pmcd-down")
    assert report.result("pcp.config") == report.result("pcp.pmdumptext") == ("pass", None)


def test_the_perfevent_agent(node, staged_fault):
    spec = f'[pcp]\nmetrics = ["{CLOCK}"]\nperfevent = "counting"'
    missing = check(node, spec)
    assert missing.required_causes == {"pcp-agent-missing"}
    staged_fault("F48b", missing)
    install_agent(node, EVENTS)
    report = check(node, spec.replace('"]', f'", "{RAPL}", "{MISSPELT}"]'))
    assert report.result(f"pcp.metric {CLOCK}") == report.result("pcp.perfevent") == ("pass", None)
    assert report["pcp.perfevent"]["evidence"]["holding"] == []
    assert report.result(f"pcp.metric {RAPL}")[0] == "absent"  # its cause is the host's
    assert report.result(f"pcp.metric {MISSPELT}") == ("fail", "pcp-no-values")
    assert "perfevent.conf" in report[f"pcp.metric {MISSPELT}"]["fix"]["admin"]
    staged_fault("F48a", check(node, f'pcp.metrics = ["{MISSPELT}"]'))

    node.run(f"systemd-run --unit=pause {AGENT}/perfalloc && sleep 5")
    paused = check(node, spec)
    node.run("systemctl stop pause")
    assert paused.result(f"pcp.metric {CLOCK}") == ("fail", "perfevent-idle")
    assert paused.required_causes == {"perfevent-idle"}


def test_an_agent_with_a_section_for_another_cpu(node, staged_fault):
    install_agent(node, "[ppc970]\nPM_CYC cpu\n")
    report = check(node, '[pcp]\nperfevent = "counting"')
    assert report.verdict == "not-ready"
    assert report["pcp.perfevent"]["cause"] == "perfevent-idle"
    staged_fault("F49", report)


def test_pmcd_running_and_stopped(node, staged_fault):
    assert check(node, "[pcp]").verdict == "ready"
    node.run("systemctl stop pmcd")
    stopped, image = check(node, "[pcp]"), check(node, "[pcp]", "--image self")
    node.run("systemctl start pmcd")
    assert (stopped.verdict, stopped.required_causes) == ("not-ready", {"pmcd-down"})
    assert (image.verdict, image["pcp.pmcd"]["status"]) == ("software-ready", "deferred")
    staged_fault("F47", stopped)


def test_sysstat(node, staged_fault):
    node.run("systemctl stop sysstat sysstat-collect.timer; rm -f /var/log/sysstat/*")
    off = check(node, "[sysstat]")
    assert off.result("sysstat.tool") == ("pass", None)
    assert off.result("sysstat.collecting") == ("fail", "sysstat-off")
    assert "/etc/default/sysstat" in off["sysstat.collecting"]["summary"]
    staged_fault("F50", off)
    assert check(node, "[sysstat]", "--image self").verdict == "software-ready"

    drop_in = "/run/systemd/system/sysstat-collect.service.d/break.conf"
    node.write(drop_in, "[Service]\nExecStart=\nExecStart=/bin/true\n")
    node.run("systemctl daemon-reload; systemctl start sysstat-collect.timer")
    assert check(node, "[sysstat]").result("sysstat.collecting") == ("fail", "sysstat-stale")

    node.write(drop_in, "[Service]\nExecStart=\nExecStart=/bin/false\n")
    node.run("systemctl daemon-reload; systemctl start sysstat sysstat-collect", check=False)
    assert check(node, "[sysstat]").result("sysstat.collecting") == ("fail", "sysstat-stale")

    node.run(f"rm {drop_in}; systemctl daemon-reload; systemctl start sysstat-collect")
    assert check(node, "[sysstat]").verdict == "ready"
    node.run("sleep 2; systemctl start sysstat-collect")
    assert "newest sample" in check(node, "[sysstat]")["sysstat.collecting"]["summary"]
