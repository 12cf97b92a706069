"""What the caller of a campaign gives it."""

from typing import Callable, List, NamedTuple, Optional, Tuple

from hwcheck.campaign.audit.auditing import Audit
from hwcheck.campaign.figures import Wanted
from hwcheck.errors import InputError
from hwcheck.node.proc.isolation import describe_exception

Outputs = List[Tuple[str, str]]  # Each file's path and format.
REFUSED, CANNOT_EXECUTE, NOT_FOUND = 125, 126, 127


class CannotStart(InputError):
    """A refusal with an exit status of its own."""

    def __init__(self, message: str, status: int) -> None:
        super().__init__(message)
        self.status = status


def status_of(error: Exception) -> int:
    return error.status if isinstance(error, CannotStart) else REFUSED


def described(error: Exception) -> str:
    """Returns the line that tells the user of the error."""
    if isinstance(error, OSError):
        return ": ".join(map(str, filter(None, (error.filename, error.strerror))))
    if isinstance(error, InputError):
        return str(error)
    return f"internal error, please report it: {describe_exception(error)}"


class Settings(NamedTuple):
    """The command and the options of `hwcheck run`. `source` is --with, and `set_name` --set."""

    argv: List[str]
    events: List[str]
    metrics: List[str]
    anchor: List[str]
    spec: Optional[str]
    set_name: Optional[str]
    source: Optional[str]
    figure: List[Wanted]
    label: List[str]
    repeat: int
    copies: int
    baseline: int
    warmup: int
    results: str
    output: Outputs
    tolerance: float
    quiet: bool
    verbose: bool
    no_check: bool
    allow_launcher: bool
    launcher: List[str]


class Console(NamedTuple):
    """Shows messages: `complain` a line, and `tell` a page."""

    complain: Callable[[str], None]
    tell: Callable[[str], None]


class Files(NamedTuple):
    """Writes results: `check` refuses early what `save` would, and `write` takes a ready text."""

    check: Callable[[Outputs], None]
    save: Callable[[Audit, Outputs], None]
    write: Callable[[str, bytes], None]
