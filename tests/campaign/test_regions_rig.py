"""PAPI and LIKWID measure marked regions on the x86 model, and `audit` reads what they write."""

import json

import pytest
from pytest import approx

from tests import ledger
from tests.campaign.test_regions import FLOPS, XEON
from tests.lab.cache import cached, need_files, need_programs
from tests.lab.debian import run_step
from tests.lab.x86_guest import X86Guest
from tests.support import CHECKOUT

pytestmark = [pytest.mark.rig, pytest.mark.slow]

LIBRARIES = {"papi": "libpapi.so.7.0", "likwid": "liblikwid.so.5"}
EVENTS = {
    "rome": ("PAPI_FP_OPS", {"RETIRED_SSE_AVX_FLOPS_ALL": 1}),
    "xeon": ("PAPI_DP_OPS", XEON),
}


def programs():
    def build(folder):
        need_programs("gcc")
        for name, library in LIBRARIES.items():
            path = f"/usr/lib/x86_64-linux-gnu/{library}"
            need_files(path)
            run_step(["gcc", "-pthread", f"-D{name.upper()}", source, path, "-o", folder / name])

    source = CHECKOUT / "tests/lab/regions.c"
    folder = cached("x86-regions", source.read_text(), build)
    return {f"/{name}": folder / name for name in LIBRARIES}


def flops(guest, command, weights):
    result = json.loads(guest.run(f"cd /tmp; {command} --format=json", check=True).stdout)
    ledger.note_audit(result)
    return {
        row["labels"]["region"]: sum(row["counters"][e]["mean"] * n for e, n in weights.items())
        for row in result["configurations"]
    }


@pytest.mark.parametrize("model", EVENTS)
def test_each_region_has_its_known_flops(packed, model):
    preset, weights = EVENTS[model]
    # LIKWID resets counters behind the kernel's back, so it gets a guest of its own, and goes last.
    with X86Guest(model, files={"/hwcheck": packed, **programs()}) as guest:
        guest.run("sysctl kernel.perf_event_paranoid=2", check=True)
        for rank in range(2):
            # PAPI moves a folder away that is older than the process.
            command = f"SLURM_PROCID={rank} PAPI_EVENTS={preset} /papi 1"
            guest.run(f"cd /tmp; {command}; touch -d 2099-01-01 papi_hl_output", check=True)
        assert flops(guest, "/hwcheck audit papi_hl_output", {preset: 1}) == approx(FLOPS, rel=1e-3)
        for form in ("", "-O"):
            command = (
                f"likwid-perfctr -M 0 -C 0,2 -g FLOPS_DP -m {form} /likwid 2 | /hwcheck audit -"
            )
            assert flops(guest, command, weights) == approx(FLOPS, rel=1e-3)
