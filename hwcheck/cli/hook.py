"""`hwcheck hook`."""

from hwcheck import api, hooks
from hwcheck.checks import areas
from hwcheck.cli import console, output
from hwcheck.cli.options import Command, Option, one_of
from hwcheck.errors import InputError
from hwcheck.hooks.policy import Policy


def _causes(text: str) -> "list[str]":
    return [one_of(areas.cause_ids(), "cause")(name.strip()) for name in text.split(",")]


COMMAND = Command(
    f"hwcheck hook {'|'.join(hooks.KINDS)} [OPTION...]",
    "Checks this node for Slurm's HealthCheckProgram, its Prolog, NHC or a metrics timer, without "
    "disturbing jobs. It prints and logs one line. Only nhc exits 1, when the node is to drain.",
    [
        Option("--drain-for", "the causes that drain the node", "CAUSE,...", _causes, repeat=True),
        Option("--access-per-job", "a prolog grants access, so its lack is no reason to drain"),
        Option("--spec", "what is required; by default the node's own spec", "FILE"),
        Option("--user", "check as this user", "NAME"),
        output.OUTPUT,
    ],
    most_operands=1,
)


def main(words: "list[str]") -> int:
    options, operands = COMMAND.parse(words)
    if not operands or operands[0] not in hooks.KINDS:
        raise InputError(f"say which hook: {COMMAND.usage}")
    causes = [cause for causes in options["drain_for"] for cause in causes]
    policy = Policy(causes, options["access_per_job"])
    try:
        request = api.request(spec=options["spec"], user=options["user"])
        result = hooks.run(operands[0], request, policy)
    except InputError as error:
        hooks.log(f"cannot check: {error}", alarming=True)  # Slurm discards what a hook prints.
        raise
    console.write(result.line + "\n")
    try:
        output.save(result.report, options["output"])
    except InputError as error:
        if not result.status:
            raise
        console.complain(str(error))
    return result.status
