"""Each limit in docs/limits.md takes input of just that size, and refuses one more."""

import json
import re

import pytest

from hwcheck import api, areas, nodeset, spec
from hwcheck.areas.cms import siteconf
from hwcheck.areas.craypat import groups
from hwcheck.campaign import labels, records
from hwcheck.campaign.audit import readers
from hwcheck.campaign.plan import event_lists
from hwcheck.cli import audit, check, init, plan, run
from hwcheck.cli.parser import Arguments
from hwcheck.drafts import from_job
from hwcheck.engine.outcome import StopCheck
from hwcheck.errors import InputError
from hwcheck.model import Finding, NodeReport, Report
from hwcheck.node import LiveNode
from hwcheck.node.pmu import event_names
from hwcheck.proofs.metrics import formula, wanted
from hwcheck.spec import toml
from tests.hardening import fuzzing, samples
from tests.support import CHECKOUT, findings, write_tree

ROWS = re.findall(
    r"^\| (.*) \| ([\d,]+) ?(KiB|MiB|) \|$", (CHECKOUT / "docs/limits.md").read_text(), re.M
)
LIMITS = {
    what: int(number.replace(",", "")) * {"": 1, "KiB": 2**10, "MiB": 2**20}[unit]
    for what, number, unit in ROWS
}


def padded(text, size=0, name="input"):
    return str(write_tree(".", {name: text.encode().ljust(size)}) / name)


def examined(name, text, size=0):
    found = findings(LiveNode(), "files", {"files": [{"path": padded(text, size, name)}]})
    for finding in found.values():
        if finding.cause == "input-invalid":
            raise ValueError(finding.summary)


def site_config(text, size=0):
    padded(text, size, siteconf.CONFIG)
    outcome = siteconf.judge_config(LiveNode(), ".", None)
    if outcome.cause:
        raise ValueError(outcome.summary)


def craypat_file(size):
    node = LiveNode()
    node.env = {"PAT_RT_PERFCTR_FILE": padded("PAPI_TOT_INS", size)}
    try:
        groups.requested(node)
    except StopCheck as conclusion:
        raise ValueError(conclusion.outcome.summary) from None


def planned(output=0, listing=0):
    files = [padded(samples.PERFCTR[0], output, "output"), padded(samples.EVENT_LIST, listing)]
    plan.main(["--perfctr-output", files[0], "--event-list", files[1], "K7_CYCLES"])


def pcp_config(size):
    audit.main(["--pcp-config", padded("a.b.c\n", size), padded(samples.PMDUMPTEXT[0], name="log")])


def saved_report(depth=1, size=0):
    evidence = json.loads('{"a":' * depth + "1" + "}" * depth)
    check = Finding("counters.kernel", "pass", "PADDING", evidence=evidence)
    facts = dict.fromkeys(("arch", "kernel", "cpu_model", "cpus", "sockets", "numa_nodes", "user"))
    report = Report([NodeReport("n1", "node", facts, [check], ["counters"], None)]).to_json()
    padding = "x" * (size - len(json.dumps(report["nodes"][0])) + len("PADDING"))
    api.load(padded(json.dumps(report).replace("PADDING", padding)))


FOAM = "numberOfSubdomains 1;"
XML = samples.SITECONF[0]
READERS = {
    "A spec": lambda n: spec.load(padded("[env] #", n), areas.ALL),
    "Entries in a list or table of a spec": lambda n: spec.validate(
        {"env": {"set": ["A"] * n}}, areas.ALL
    ),
    "Parts of a dotted key": lambda n: toml.parse(".".join("a" * n) + " = 1"),
    "Characters in the `nodes` of a `[[when]]`": lambda n: nodeset.parse("n" * n),
    "Characters in a perf event's name": lambda n: event_names.parse("e" * n),
    "Events in a plan": lambda n: event_lists.split_names([f"r{each}" for each in range(n)]),
    "Recipes in `[metrics]`": lambda n: wanted.TABLE.validate(
        {"recipes": {f"r{each}": {"formula": "a", "answers": {"loop": 1}} for each in range(n)}},
        "metrics",
    ),
    "Characters in a formula": lambda n: formula.parse("a" * n),
    "Events in a formula": lambda n: formula.parse("+".join(f"e{each}" for each in range(n))),
    "A job script for `--from-job`": lambda n: init.main(["--from-job", padded("true #", n)]),
    "Setup lines drafted from it": lambda n: from_job.draft("A=1\n" * n, "job.sh"),
    "The file of `--event-list`": lambda n: planned(listing=n),
    "The file of `--perfctr-output`": lambda n: planned(output=n),
    "A pmdumptext config": pcp_config,
    "`HPL.dat`": lambda n: examined("HPL.dat", samples.HPL[0], n),
    "`decomposeParDict`": lambda n: examined("decomposeParDict", FOAM, n),
    "Depth of its braces": lambda n: examined("decomposeParDict", FOAM + "a{" * n + "}" * n),
    "`site-local-config.xml`": lambda n: site_config(XML, n),
    "Depth of its elements": lambda n: site_config(
        XML.replace("</site>", "</site>" + "<a>" * (n - 1) + "</a>" * (n - 1))
    ),
    "A file of CrayPat's events or groups": craypat_file,
    "A line of a file for `audit`, with its end": lambda n: readers.read(
        padded("x" * (n - 1) + "\n")
    ),
    "Counters in one run": lambda n: readers.read(
        padded("".join(f"event 0x{each:08X}@0 1\n" for each in range(n)))
    ),
    "Runs in one file": lambda n: readers.read(padded("tsc 1\nevent 0x00000001 1\n" * n)),
    "A run's `record.json`": lambda n: records.load(padded(samples.RECORDS[0], n)),
    "Bytes in a configuration's labels": lambda n: labels.parse(["a=" + "b" * (n - 2)]),
    "`--repeat`, `--copies` and `--baseline`": lambda n: run.PARSER.parse(
        [f"--copies={n}"], Arguments()
    ),
    "Seconds of `--timeout`": lambda n: check.PARSER.parse([f"--timeout={n}"], Arguments()),
    "Nodes in `--node`": lambda n: nodeset.expand(f"n[1-{n}]"),
    "`--parallel`": lambda n: check.PARSER.parse([f"--parallel={n}"], Arguments()),
    "Depth of the tables inside a check's evidence": lambda n: saved_report(depth=n + 1),
}


@pytest.fixture(autouse=True)
def in_a_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_the_docs_and_the_tests_have_the_same_limits():
    assert list(LIMITS) == list(READERS)


@pytest.mark.parametrize("what", READERS)
def test_the_limit_is_exact_and_is_named(what):
    limit = LIMITS[what]
    READERS[what](limit)
    with pytest.raises((InputError, ValueError)) as refusal:
        READERS[what](limit + 1)
    forms = (str(limit), f"{limit >> 10} KiB", f"{limit >> 20} MiB")
    assert any(form in str(refusal.value) for form in forms if form[0] != "0")


def test_an_empty_event_list_is_refused():
    with pytest.raises(InputError, match="is empty"):
        plan.main(["--event-list", padded(""), "K7_CYCLES"])


def test_one_nodes_report_may_take_about_16_mib():
    saved_report(size=16 << 20)
    with pytest.raises(InputError, match="16 MiB"):
        saved_report(size=24 << 20)


@pytest.mark.parametrize(
    "read",
    [
        lambda path: spec.load(path, areas.ALL),
        lambda path: init.main(["--from-job", path]),
        lambda path: plan.main(["--event-list", path, "K7_CYCLES"]),
        lambda path: check.main(["--perfctr-output", path]),
        lambda path: audit.main(["--pcp-config", path, path]),
        lambda path: audit.main([path]),
        records.load,
        api.load,
    ],
)
def test_input_without_end_or_nested_without_end_is_refused_at_once(read):
    def refuse(path):
        with pytest.raises(InputError):
            read(path)

    nested = "[" * 99_999 + "$(" * 9_999
    for path in ("/dev/zero", padded(f"a = {nested}", name="a"), padded(nested)):
        assert fuzzing.fault(fuzzing.Target(refuse, []), path) is None
