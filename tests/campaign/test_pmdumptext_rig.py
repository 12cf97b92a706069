"""The real pmdumptext, with the options that sites use."""

import pytest

from tests import ledger
from tests.campaign.samples import PKG, audited
from tests.lab.collectors import collectors_container

pytestmark = [pytest.mark.rig, pytest.mark.slow]
METRICS = [
    "kernel.percpu.cpu.user",
    PKG,
    "kernel.all.load",
    "kernel.uname.release",
    "hinv.pagesize",
]
FORMS = [
    "-m -l -f '' -d ,",
    "-m -u",
    "-m -r -f %s",
    "-H -d ,",
    "-i -M",
    "-m -R 2 -f ''",
    "-m -o -U NA",
]


def test_every_layout_and_a_dropped_column():
    with collectors_container() as node:
        node.write("/config", "".join(f"localhost:{name}\n" for name in METRICS))
        node.run("systemctl start pmcd")
        logs = {
            form: node.run(f"pmdumptext {form} -t 0.2 -s 3 -c /config 2>&1").stdout
            for form in FORMS
        }
        page = int(node.run("getconf PAGESIZE").stdout)
    for form, log in logs.items():
        audit = audited(log, kind=ledger.REAL)
        (run,) = audit.runs
        last = list(run.counters.values())[-1]
        assert (last.value, last.series["samples"]) == (pytest.approx(page, rel=0.01), 3), form
        raised = [(each.cause, each.subject) for _, each in audit.findings() if each.cause]
        assert raised == [("column-missing", PKG)], log
