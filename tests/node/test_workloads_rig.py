"""x86's workloads, confirmed by a disassembler and by valgrind's simulator, with no PMU."""

import os
import re
import subprocess
import sys

import pytest

from hwcheck.node import LiveNode, native
from hwcheck.node.pmu import workloads
from hwcheck.node.pmu import x86_workloads as x86
from hwcheck.node.system import facts
from tests.lab.cache import CHECKOUT, need_programs

pytestmark = [
    pytest.mark.rig,
    pytest.mark.skipif(os.uname().machine != "x86_64", reason="needs an x86-64 machine"),
]
TURNS = 1_000_000
RUNNER = """
    #include <fcntl.h>
    #include <stdlib.h>
    #include <sys/mman.h>
    static char memory[64 << 20] __attribute__((aligned(4096)));
    int main(int count, char **words) {
        void (*run)(long, char *, long) =
            mmap(0, 16 << 20, PROT_READ | PROT_EXEC, MAP_PRIVATE, open(words[1], O_RDONLY), 0);
        run(atol(words[2]), memory, atol(words[3]) - 1);
    }
"""


@pytest.fixture(scope="module")
def runner(tmp_path_factory):
    need_programs("gcc", "valgrind")
    program = tmp_path_factory.mktemp("runner") / "run"
    subprocess.run(["gcc", "-xc", "-", "-o", program], input=RUNNER.encode(), check=True)
    return program


def simulated(runner, folder, name):
    """Returns cachegrind's counts for a turn. Its last level stands for a core's second."""
    recipe = workloads._recipe(name)
    (folder / "code").write_bytes(recipe.code())
    caches = ["--I1=32768,8,64", "--D1=49152,12,64", "--LL=262144,8,64"]
    valgrind = ["valgrind", "--tool=cachegrind", "--cache-sim=yes", "--branch-sim=yes", *caches]
    valgrind += ["--vex-guest-chase=no", f"--cachegrind-out-file={folder}/counts"]
    program = [runner, folder / "code", str(TURNS), str(recipe.size)]
    subprocess.run([*valgrind, *program], capture_output=True, check=True)
    names, totals = re.findall(r"(?:events|summary): (.*)", (folder / "counts").read_text())
    return {n: int(t) / TURNS for n, t in zip(names.split(), totals.split(), strict=True)}


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("mixed", {"Ir": 7, "Dr": 1, "Dw": 1, "Bc": 1, "D1mr": 0}),
        ("walk", {"Dr": 1, "D1mr": 1}),
        ("branches", {"Bc": x86.TAKEN + x86.NOT_TAKEN, "Bcm": 0, "Dr": 0}),
        ("coin-tosses", {"Bc": 2, "Bcm": 0.5}),
        ("loads-l1", {"Dr": 1, "Dw": 0, "D1mr": 0}),
        ("loads-l2", {"Dr": 1, "Dw": 0, "D1mr": 1, "DLmr": 0}),
        ("loads-memory", {"Dr": 1, "Dw": 0, "D1mr": 1, "DLmr": 1}),
        ("stores-l1", {"Dr": 0, "Dw": 1, "D1mw": 0}),
        ("stores-l2", {"Dr": 0, "Dw": 1, "D1mw": 1, "DLmw": 0}),
        ("stores-memory", {"Dr": 0, "Dw": 1, "D1mw": 1, "DLmw": 1}),
        ("code-l2", {"I1mr": 1, "ILmr": 0, "Dr": 0}),
        ("code-memory", {"I1mr": 1, "ILmr": 1, "Dr": 0}),
        ("add-single-scalar-memory", {"Ir": 20, "Dr": 8, "DLmr": 1}),
        ("add-double-256-memory", {"Ir": 20, "Dr": 8, "DLmr": 1}),
        ("stream-read", {"Dr": 1, "Dw": 0, "DLmr": 1}),
        ("stream-write", {"Dr": 0, "Dw": 4, "DLmw": 1}),
    ],
)
def test_valgrind_confirms_what_a_turn_does(runner, tmp_path, name, expected):
    counts = simulated(runner, tmp_path, name)
    assert {event: counts[event] for event in expected} == pytest.approx(expected, abs=0.2)


@pytest.mark.parametrize("name", workloads.ARITHMETIC)
def test_a_disassembler_confirms_the_arithmetic(tmp_path, name):
    need_programs("objdump")
    kind = workloads.ARITHMETIC[name]
    (tmp_path / "code").write_bytes(kind.code())
    objdump = ["objdump", "-D", "-b", "binary", "-m", "i386:x86-64", "-M", "intel"]
    lines = subprocess.check_output([*objdump, tmp_path / "code"], text=True).splitlines()
    rows = [line.split("\t") for line in lines if line.count("\t") == 2]
    listing = {int(row[0].strip(" :"), 16): row[2].split() for row in rows}
    ((end, start),) = [(at, int(words[1], 16)) for at, words in listing.items() if "jne" in words]
    *turn, last = [words for at, words in listing.items() if start <= at < end]
    stem = {"add": "add", "multiply": "mul", "divide": "div", "fused": "fmadd231"}[kind.operation]
    mnemonic = stem + ("p" if kind.width else "s") + ("d" if kind.precision == 64 else "s")
    register = {256: "ymm", 512: "zmm"}.get(kind.width, "xmm")
    assert last == ["dec", "rdi"]
    assert [(words[0].lstrip("v"), set(words[1].split(","))) for words in turn] == [
        (mnemonic, {f"{register}{number}"}) for number in range(x86.ARITHMETIC_PER_TURN)
    ]


def test_this_cpu_runs_all_that_it_is_offered():
    flags = facts.first_cpu(LiveNode())["flags"].split()
    names = workloads.offered("x86_64", flags)
    assert ("fused-double-256" in names) == ("fma" in flags)
    for name in names:
        with workloads.on_own_memory(name) as workload:
            workload.evict(5000)
            workload.run(5000)


def test_large_code_runs_under_a_limit_on_files_and_is_given_back():
    program = """if True:
        import resource
        from hwcheck.node.pmu import workloads
        resource.setrlimit(resource.RLIMIT_FSIZE, (2**20, 2**20))
        with workloads.on_own_memory(workloads.CODE_MEMORY) as workload:
            workload.evict(5000)
            workload.run(5000)
        print(open("/proc/self/maps").read())
    """
    maps = subprocess.check_output([sys.executable, "-c", program], cwd=CHECKOUT, text=True)
    ranges = re.findall(r"^(\w+)-(\w+) r-xp \w+ 00:0", maps, re.M)
    assert max(int(end, 16) - int(start, 16) for start, end in ranges) < 2**20


def test_a_stream_writes_each_of_its_bytes_once(monkeypatch):
    allocate, addresses = workloads._allocate, []
    monkeypatch.setattr(
        workloads, "_allocate", lambda size: addresses.append(allocate(size)) or addresses[0]
    )
    with workloads.on_own_memory(workloads.STREAM_WRITE) as stream:
        stream.run(workloads.STREAM_TURNS - 1)
        memory = native.ctypes.string_at(addresses[0], workloads.STREAM_BYTES)
    assert memory.count(0xFF) == workloads.STREAM_BYTES - workloads.LINE_BYTES


def test_wide_instructions_are_offered_only_to_cpus_that_have_them():
    def widths(*flags):
        names = workloads.offered("x86_64", ["clflush", *flags])
        kinds = [kind for name, kind in workloads.ARITHMETIC.items() if name in names]
        return {kind.width for kind in kinds}, {kind.width for kind in kinds if "fus" in kind.name}

    assert widths() == ({0, 128}, set())
    assert widths("avx") == ({0, 128, 256}, set())
    assert widths("avx", "fma") == ({0, 128, 256}, {0, 128, 256})
    assert widths("avx", "fma", "avx512f")[1] == {0, 128, 256, 512}
    on_arm = ["loop", "mixed", "walk", "spin", "fused-vectors", "tosses"]
    assert workloads.offered("aarch64", ["clflush"]) == on_arm
