"""`hwcheck hook`."""

from contextlib import suppress
from typing import List, Optional

from hwcheck import api, areas, hooks, values
from hwcheck.cli import console, output
from hwcheck.cli.parser import Arguments, Many, Once, Parser
from hwcheck.errors import InputError
from hwcheck.hooks.policy import Policy

PARSER = Parser(
    f"hwcheck hook {'|'.join(hooks.KINDS)} [OPTION...]",
    "Checks this node without disturbing its jobs, and prints and logs one line. Name the caller: "
    "health for Slurm's HealthCheckProgram, prolog for its Prolog, nhc for Node Health Check, or "
    "metrics for a timer that feeds Prometheus.",
    max_operands=1,
    examples={
        "Drain the node if its counters are missing or count nothing": (
            "hwcheck hook health --drain-for no-pmu,counts-nothing"
        ),
        "Write metrics for node_exporter": "hwcheck hook metrics -o hwcheck.prom",
    },
    exit_codes="1 from nhc when the node should be drained. The other hooks never exit 1",
)
add = PARSER.add_argument
add(
    "--drain-for",
    metavar="CAUSE,...",
    type=lambda text: values.some_of(text, areas.ALL.cause_ids(), "cause"),
    action=Many,
    help="drain the node for these causes; by default for none",
)
add(
    "--access-per-job",
    action="store_true",
    help="never drain for lack of access to counters, because a prolog grants it to each job",
)
add(
    "--spec",
    metavar="FILE",
    action=Once,
    help="the spec to check against; by default the node's own",
)
add("--user", metavar="NAME", help="check as this user")
output.add_output(add)


class _Arguments(Arguments):
    drain_for: List[List[str]]
    access_per_job: bool
    spec: Optional[str]
    user: Optional[str]


def main(words: List[str]) -> int:
    kind = next((word for word in words if word in hooks.KINDS), "")
    outputs = output.named_in(words)
    try:
        result = _run(words)
    except SystemExit:  # --help or --version
        raise
    except BaseException as error:
        if not kind:
            raise
        output.withdraw_metrics(outputs)  # First, since what follows may fail in the same way.
        result = hooks.could_not_check(kind, error)
        with suppress(InputError):
            output.save(result.report, outputs)
        if not result.status:
            raise
        console.write(result.line + "\n")
        return result.status
    try:
        output.save(result.report, outputs)
    except InputError as error:
        output.withdraw_metrics(outputs)
        if not result.status:
            raise
        console.complain(str(error))
    finally:
        console.write(result.line + "\n")
    return result.status


def _run(words: List[str]) -> hooks.HookResult:
    options = PARSER.parse(words, _Arguments())
    operands = options.operands
    if not operands or operands[0] not in hooks.KINDS:
        raise InputError(f"say which hook: {PARSER.usage}")
    causes = [cause for causes in options.drain_for for cause in causes]
    policy = Policy(causes, options.access_per_job)
    return hooks.run(operands[0], api.request(spec=options.spec, user=options.user), policy)
