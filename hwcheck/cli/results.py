"""The options and files of an audit's result, which `audit` and `run` share."""

from typing import Callable, List, Tuple

from hwcheck import optional, values
from hwcheck.campaign.audit import rendering
from hwcheck.campaign.audit.auditing import Audit
from hwcheck.cli import console
from hwcheck.cli.parser import Arguments, Many
from hwcheck.report.page import Style


class ResultArguments(Arguments):
    output: List[Tuple[str, str]]
    label: List[str]
    tolerance: float


def add_options(add: Callable[..., object]) -> None:
    add(
        "-o",
        "--output",
        metavar="FILE",
        type=_with_format,
        action=Many,
        help="also save the result as .csv, .json, .html or .txt, or as .runs.csv with a row for "
        "each run; repeatable",
    )
    add(
        "--label",
        metavar="NAME=VALUE",
        action=Many,
        help="label the runs, as in cores=64. Runs with the same labels make one row; repeatable",
    )
    add(
        "--tolerance",
        metavar="PERCENT",
        type=values.fraction,
        default=0.05,
        help="how much an anchor's count may differ between runs; 5 by default",
    )


def _with_format(path: str) -> Tuple[str, str]:
    if path.lower().endswith(rendering.RUNS_ENDING):
        return path, rendering.RUNS
    return values.with_format(path, rendering.FORMATS)


def check_outputs(outputs: List[Tuple[str, str]]) -> None:
    for path, name in outputs:
        console.check_writable(path)
        if name == "html":
            optional.need(rendering.HTML_MODULE, "HTML", "Jinja2")


def save(audit: Audit, outputs: List[Tuple[str, str]]) -> None:
    for path, name in outputs:
        text = rendering.render(audit, name, Style(verbose=True))
        console.save(path, text.encode("utf-8", "replace"))
