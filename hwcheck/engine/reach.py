"""What can go wrong between the caller and a node or an image."""

from hwcheck.engine.context import Check
from hwcheck.engine.outcome import Cause, Fix

ANSWER = Check("reach.answer", "The node or image gave one complete, valid report")
QUIET_LOGIN = Check("reach.quiet-login", "Logging in prints nothing to standard output")

UNREACHABLE = Cause(
    "unreachable",
    "the node could not be reached, or the image could not be started",
    "SSH, Slurm, the container engine or the launcher failed, or stayed silent until the "
    "timeout. Nothing is known about the node or the image.",
    Fix(
        user="Try to reach it by hand in the same way, as with `ssh NODE true`. Where compute "
        "nodes refuse SSH, use --via slurm.",
        admin="Bring the node back, or drain it.",
    ),
)
SLOW_NODE = Cause(
    "slow-node",
    "the node was reached, but did not answer in time",
    "A shell started there, and no complete answer came before the timeout. The usual reasons "
    "are a dead network mount, a node that swaps, or one that is overloaded.",
    Fix(user="Run again with a larger --timeout.", admin="Look at the node's load and mounts."),
)
NO_PYTHON = Cause(
    "no-python",
    "there is no usable Python there",
    "hwcheck needs Python 3.6 or later with its standard library, and nothing else. It tries "
    "python3, /usr/libexec/platform-python and /usr/bin/python3.",
    Fix(user="Name one with --python PATH.", admin="Install python3 on the node or in the image."),
)
BAD_ANSWER = Cause(
    "bad-answer",
    "the node did not send back a complete report",
    "The answer was missing, cut off or damaged. A login script that reads standard input or "
    "starts another shell does this, as does a launcher that does not pass standard input on, "
    "or a node that goes down midway.",
    Fix(user="`echo hello | ssh NODE cat`, or the same with your launcher, must print hello."),
)
NOISY_LOGIN = Cause(
    "noisy-login",
    "logging in prints to standard output",
    "A start-up file prints text even when no terminal is attached. That text ends up in the "
    "output of remote commands, and breaks scp, rsync and some MPI launchers. The node's other "
    "findings are valid.",
    Fix(
        user="Print only in interactive shells, or to standard error. To live with it, waive the "
        "cause noisy-login in the spec.",
        admin="Look at /etc/bashrc, /etc/profile.d and /etc/ssh/sshrc.",
    ),
)
REQUEST_REFUSED = Cause(
    "request-refused",
    "the node could not carry out the request",
    "The node was reached, but the request makes no sense there. For instance, the node's own "
    "spec is invalid, the spec asks nothing of this node, or the node does not know the user that "
    "--user names.",
    Fix(user="Mend what the message names; --spec none ignores the node's own spec."),
)
INTERRUPTED = Cause(
    "interrupted",
    "the check was stopped before the node answered",
    "hwcheck was interrupted. The answers that had come by then are in the report.",
    Fix(user="Check these nodes again."),
)
