"""What is sent to the nodes, and what each one's answer is."""

import json
import os
import shlex
from typing import Any, Dict, NamedTuple, Optional, Sequence, Tuple

from hwcheck.engine.outcome import Outcome
from hwcheck.node.proc import agent
from hwcheck.node.system import identity
from hwcheck.packing import archive, toml_parser
from hwcheck.remote.route import Target

PYTHONS = ("python3", "/usr/libexec/platform-python", "/usr/bin/python3")
_READER = f"import sys; text = sys.stdin.buffer.read(); {archive.SPLIT}; exec(start)"
_ENTRY = """\
from hwcheck.node.proc.agent import serve
serve({token!a}, {function!a}, {arguments!a})"""
# These only serve the controller, and srun holds no more than 1 MiB.
_CONTROLLER_ONLY = (
    *("api.py", "cli/", "drafts/", "hooks/", "remote/", "report/", "rollout/"),
    *(f"campaign/{name}/" for name in ("audit", "compare", "run")),
    *(f"campaign/{name}.py" for name in ("figures", "identity", "likeness", "records")),
)


class Reply(NamedTuple):
    """`value` is what the function returned, unless `failure` says why there is none."""

    node: str
    value: Any = None
    failure: Optional[Outcome] = None
    refused: Optional[str] = None  # The message of an InputError there.
    noise: str = ""  # What logging in printed.
    address: Optional[str] = None  # An inventory may give one that is not the name.


class Call:
    def __init__(
        self, function: str, arguments: Dict[str, Any], seconds: float, bytecode: bool = False
    ) -> None:
        self.seconds = seconds
        # Marks our lines among whatever else the way there prints.
        self.token = os.urandom(8).hex()
        entry = _ENTRY.format(token=self.token, function=function, arguments=json.dumps(arguments))
        unused = _unused_by(function)
        self.program = archive.program_to_send(entry, _toml_parser(), bytecode, unused).encode()

    def script(
        self, python: Optional[str], tag: str = "-", detail: str = "", names: Sequence[str] = ()
    ) -> str:
        """Returns the sh script that finds a Python and has it run the program on standard input.

        `tag` names the node where many share one stream; it and `detail` are shell text.
        `names` are those that the node is reached by.
        """
        named = f"{identity.NAME_VARIABLE}={shlex.quote(','.join(dict.fromkeys(names)))}"
        pythons = " ".join(map(shlex.quote, [python] if python else PYTHONS))
        # With the @ apart, a launcher that echoes the command line writes no mark.
        mark = f'echo @"{self.token} {tag}'
        return (
            f'{mark} shell {detail}"; for p in {pythons}; do '
            f'command -v "$p" >/dev/null 2>&1 || continue; '
            f'{named} "$p" -I -S -c "{_READER}" "{tag}"; {mark} exited"; exit; done; '
            # podman may lose the output of a container that leaves its input unread.
            f'{mark} no-python"; cat >/dev/null 2>&1; exit 127'
        )

    def no_python(self) -> bytes:
        """Returns what the script would have written, for an image that has no shell."""
        return agent.line(self.token, "-", "no-python")

    def command_line(self, target: Target) -> str:
        """Returns the script as a command for any login shell, such as csh or fish."""
        script = self.script(target.python, names=[target.name, target.address])
        return f"sh -c {shlex.quote(script)}"


def _unused_by(function: str) -> Tuple[str, ...]:
    """Returns the paths that need not travel with a call of the function."""
    paths = [*_CONTROLLER_ONLY]
    if not function.startswith("hwcheck.campaign."):
        paths.append("campaign/")
    return tuple(f"hwcheck/{path}" for path in paths)


def _toml_parser() -> Dict[str, bytes]:
    """Returns tomli's files if they need no download. An old Python reads its spec with them."""
    if archive.is_packed():
        return {}
    bundled = os.path.join(os.path.dirname(toml_parser.__file__), "tomli")
    try:
        at_hand = os.path.isdir(bundled) or os.path.exists(toml_parser.cache_path())
        return toml_parser.files() if at_hand else {}
    except toml_parser.Unavailable:
        return {}
