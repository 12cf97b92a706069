"""The kernels' bytes against GNU as, and their results on this CPU and on emulated ones."""

import subprocess

import pytest

from hwcheck.node import LiveNode
from hwcheck.node.performance import kernels, memory
from hwcheck.node.performance.kernels import Ramp
from hwcheck.node.system import facts
from tests.lab import emulated_calls
from tests.lab.cache import need_programs
from tests.support import CHECKOUT

FILES = {file: each for each in kernels.WIDEST_FIRST for file in each.files}
SIZE = 16384


@pytest.mark.parametrize("file", FILES)
def test_an_assembler_makes_the_same_bytes(file, tmp_path):
    tools = [f"{FILES[file].arch}-linux-gnu-{tool}" for tool in ("as", "objcopy")]
    need_programs(*tools)
    source = CHECKOUT / "hwcheck/node/performance" / file
    subprocess.run([tools[0], source, "-o", tmp_path / "code"], check=True)
    subprocess.run([tools[1], "-O", "binary", "-j", ".text", tmp_path / "code"], check=True)
    assert b"".join(kernels.machine_code(file).values()) == (tmp_path / "code").read_bytes()


def trial(a):
    """Steps, each with whether its check must hold."""
    b, c, chain = a + SIZE, a + 2 * SIZE, a + 3 * SIZE
    return [
        (lambda k: k.multiply_add(1), True),
        (lambda k: k.multiply_add(1001), True),
        (lambda k: k.add_chain(1001), True),
        (lambda k: k.fill(b, SIZE, Ramp(1, 1)), True),
        (lambda k: k.fill(c, SIZE, Ramp(5, 2)), True),
        (lambda k: k.triad(True, a, b, c, SIZE, 3), True),
        (lambda k: k.require(a, SIZE, Ramp(16, 7)), True),
        (lambda k: k.triad(False, a, b, c, SIZE, 4), True),
        (lambda k: k.require(a, SIZE, Ramp(21, 9)), True),
        (lambda k: k.require(a, SIZE, Ramp(16, 7)), False),
        # Nothing was written past the end.
        (lambda k: k.require(b, SIZE, Ramp(1, 1)), True),
        # A triad that stops short is noticed.
        (lambda k: k.triad(True, a, b, c, SIZE - 128, 3), True),
        (lambda k: k.require(a, SIZE, Ramp(16, 7)), False),
        (lambda k: k.require(a, SIZE - 128, Ramp(16, 7)), True),
        # So is one wrong line in the middle.
        (lambda k: k.fill(b + 1024, 128, Ramp(0, 0)), True),
        (lambda k: k.require(b, SIZE, Ramp(1, 1)), False),
        (lambda k: k.link(chain, SIZE), True),
        (lambda k: k.chase(chain, SIZE, 0, 50), True),
        (lambda k: k.chase(chain, SIZE, 50, 78), True),
        (lambda k: k.chase(chain, 2 * SIZE, 0, 129), False),
    ]


@pytest.mark.parametrize("instructions", kernels.WIDEST_FIRST, ids=lambda each: each.name)
def test_on_an_emulator(instructions, tmp_path):
    steps, expected = zip(*trial(emulated_calls.MEMORY), strict=True)
    assert tuple(emulated_calls.run(instructions, steps, tmp_path)) == expected


@pytest.mark.hardware
@pytest.mark.parametrize("instructions", kernels.WIDEST_FIRST, ids=lambda each: each.name)
def test_on_this_cpu(instructions):
    node = LiveNode()
    flags = set(facts.first_cpu(node).get("flags", "").split())
    if instructions.arch != node.arch or not set(instructions.flags) <= flags:
        pytest.skip(f"this CPU has no {instructions.name}")
    real = kernels.Kernels(instructions)
    steps, expected = zip(*trial(memory.allocate(8 * SIZE, 0)), strict=True)
    assert tuple(emulated_calls.holds(step, real) for step in steps) == expected


@pytest.mark.parametrize("instructions", [kernels.AVX512, kernels.NEON], ids=lambda each: each.name)
def test_flops_that_were_not_done_are_noticed(instructions, tmp_path):
    boasting = instructions._replace(sums=instructions.sums + 1)
    assert emulated_calls.run(boasting, [lambda k: k.multiply_add(9)], tmp_path) == [False]


def test_the_chain_takes_in_every_link():
    places = [kernels.place_in_chain(n, SIZE) for n in range(SIZE // kernels.LINK_BYTES)]
    assert sorted(places) == list(range(0, SIZE, kernels.LINK_BYTES))
