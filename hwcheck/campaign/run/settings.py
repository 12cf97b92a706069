"""What the caller of a campaign gives it."""

from typing import Callable, List, NamedTuple, Optional, Tuple

from hwcheck.campaign.audit.auditing import Audit
from hwcheck.campaign.figures import Wanted

Outputs = List[Tuple[str, str]]  # Each file's path and format.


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
    no_check: bool
    allow_launcher: bool


class Console(NamedTuple):
    """Shows messages (`complain` a line, `tell` a page) and writes results."""

    complain: Callable[[str], None]
    tell: Callable[[str], None]
    check_outputs: Callable[[Outputs], None]
    save: Callable[[Audit, Outputs], None]
