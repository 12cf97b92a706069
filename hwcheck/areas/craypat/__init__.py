"""The area `craypat`: HPE Cray's perftools, its variables, and the programs that it measures."""

from functools import partial
from typing import Iterator

from hwcheck.areas.craypat import checks, counter_set
from hwcheck.areas.craypat.binaries import judge_binary
from hwcheck.areas.craypat.trial import judge_trial
from hwcheck.engine.area import Area
from hwcheck.engine.context import Context
from hwcheck.model import Finding
from hwcheck.proofs.craypat import installation
from hwcheck.proofs.craypat.variables import Names
from hwcheck.spec.fields import ListOf, OneOf, Table, Text


def check(context: Context) -> Iterator[Finding]:
    node = context.node
    by_default = "pat_run" if "perftools-preload" in installation.modules(node) else "pat_build"
    method = context.table.get("method", by_default)
    for_pat_build = context.required and method == "pat_build"
    loaded = context.attempt(checks.LOADED, lambda: installation.judge_loaded(node, for_pat_build))
    yield loaded
    if loaded.works or context.required:
        yield from _rest(context, loaded, method)


def _rest(context: Context, loaded: Finding, method: str) -> Iterator[Finding]:
    node, table = context.node, context.table
    after = [] if installation.is_present(node) else [loaded]
    for name in installation.TOOLS:
        judge = partial(installation.judge_tool, node, name, context.required)
        yield context.attempt(checks.TOOL, judge, name, after)
    yield from _variables(context)
    for name in dict.fromkeys(table.get("binaries", [])):
        yield _binary(context, name, method)
    if "trial" in table:
        trial = partial(judge_trial, node, table["trial"], context.plan.seconds / 3)
        yield context.attempt(checks.TRIAL, trial, after=after)
    if context.required and any(map(node.env.get, ("PAT_RT_PERFCTR", "PAT_RT_PERFCTR_FILE"))):
        yield from counter_set.findings(context, after)


def _variables(context: Context) -> Iterator[Finding]:
    in_use = sorted(name for name in context.node.env if name.startswith("PAT_RT_"))
    if in_use:
        names = Names(context.node, read_manual=context.required)
        yield from (context.attempt(checks.VARIABLE, partial(names.judge, x), x) for x in in_use)


def _binary(context: Context, name: str, method: str) -> Finding:
    return context.attempt(
        checks.BINARY, lambda: judge_binary(context.node, context.path(name), method), name
    )


AREA = Area(
    "craypat",
    check,
    Table(
        {
            "binaries": ListOf(Text(), "The programs to measure, by path or by name on PATH"),
            "method": OneOf(
                ["pat_build", "pat_run"],
                "How they are measured; by default pat_build, or pat_run with perftools-preload",
            ),
            "trial": Text("A shell command that makes a short run under CrayPat"),
        },
        "CrayPat, the profiler of HPE Cray systems",
    ),
    needs=("counters",),
    bears_on={"trial": "trial"},
)
