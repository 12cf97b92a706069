"""Each parser returns, or raises its own error, in time. $HWCHECK_FUZZ_SEED varies the long run."""

import os
import re
from random import Random

import pytest

from tests.hardening import fuzzing, samples
from tests.hardening.fuzzing import Target
from tests.hardening.targets import TARGETS


@pytest.fixture(autouse=True)
def in_a_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize(
    ("damages", "stretches"), [(25, 4), pytest.param(1000, 120, marks=pytest.mark.slow)]
)
@pytest.mark.parametrize("name", TARGETS)
def test_parser(name, damages, stretches):
    target = TARGETS[name]
    random = Random(f"{name} {damages} {os.environ.get('HWCHECK_FUZZ_SEED', '')}")
    for sample in target.samples:
        target.read(sample)  # A seed that is refused would test only the refusal.
    for _ in range(damages):
        text = fuzzing.damaged(random, target.samples)
        assert fuzzing.fault(target, text) is None, repr(text)
    for _ in range(stretches):
        pieces = fuzzing.stretchable(random, target.samples)
        assert fuzzing.fault_when_stretched(target, *pieces) is None, pieces


@pytest.mark.parametrize(
    ("name", "before", "piece", "after"),
    [
        ("job script", "srun ", "u", ""),
        ("job script", "srun ", "PAPI_", ""),
        ("job script", "export A=$(tool ", "u", ")"),
        ("shell text", "", "ml -gcc papi;", ""),
        ("shell text", "#!/bin/tcsh\n", "if ", "( $?X ) then\nendif\n"),
        ("secrets", "", "A_KEY=", ""),
        ("secrets", "", "A_KEY=$", ""),
        ("requirement", "a>=1,", " ", "x"),
        ("module output", "gcc/12(default", ") <L", "x"),
        ("shell errors", "sh: ", "1", ""),
        ("event list", samples.EVENT_LIST, "\r\n", "x"),
        ("shell records", "hwcheck_step ", "0", " eu\nEND\n"),
        ("perf json", "", " ", "x"),
        ("pmdumptext", 'h:a.b.c["', "cpu1", ""),
        ("kernel config", "CONFIG_A=", " ", "x"),
        ("sadf", "n1;600;", "1", ";1;2"),
        ("perf csv", "", "9", ".000000001;12;;cycles;900;100.00;;"),
        ("proc and sys", "@/proc/cpuinfo\nprocessor: ", "9", "\nphysical id: 0"),
        ("campaign", samples.RECORDS[0].replace('"ranks": 2', '"ranks": 9999999'), " ", ""),
        ("proc and sys", "@/proc/cpuinfo\nmodel: 1\ncpu family: ", "9", ""),
        ("boot files", "[main]\ninclude=", "\0", "a"),
        ("boot files", "[variables]\ninclude=/", "\0", "a"),
    ],
)
def test_what_it_once_found(name, before, piece, after):
    assert fuzzing.fault(TARGETS[name], before + piece * (5000 // len(piece)) + after) is None
    assert fuzzing.fault_when_stretched(TARGETS[name], before, piece, after) is None


def test_the_fuzzer_finds_a_crash_and_a_slow_pattern(monkeypatch):
    monkeypatch.setattr(fuzzing, "DEADLINE", 0.2)
    random, careless = Random(0), Target(lambda text: 1 / int(text), ["12"], ValueError)
    found = [fuzzing.fault(careless, fuzzing.damaged(random, ["12"])) for _ in range(200)]
    assert any("ZeroDivisionError" in str(each) for each in found)
    slow = Target(lambda text: re.search(r"\w+=", text), [])
    assert "too slow" in fuzzing.fault_when_stretched(slow, "", "a", "")
