"""`hwcheck --node`."""

import os

from hwcheck import TYPE_CHECKING, formats, spec
from hwcheck.checks import areas
from hwcheck.checks.runner import DEFAULT_TIMEOUT, Request, check_node
from hwcheck.cli import console
from hwcheck.cli.options import Command, Option, one_of, seconds
from hwcheck.errors import InputError
from hwcheck.model import EXIT_CODES, Report

if TYPE_CHECKING:
    from typing import Any

    from hwcheck.model import NodeReport

_CANNOT_BE_COMBINED = (
    ("passive", "thorough"),
    ("node", "image"),
    ("sysroot", "image"),
    ("sysroot", "user"),
    ("sysroot", "python"),
    *(("perfctr_output", other) for other in ("image", "sysroot", "only", "user", "python")),
)


def _areas(text: str) -> "list[str]":
    return [one_of(areas.NAMES, "area")(name.strip()) for name in text.split(",")]


def _output_file(path: str) -> "tuple[str, str]":
    known = formats.by_extension()
    extension = os.path.splitext(path)[1].lower()
    if extension not in known:
        raise ValueError(f"{path} must end in one of {', '.join(known)}, which names its format")
    return path, known[extension]


def _this_image(name: str) -> bool:
    if name != "self":
        raise ValueError("run hwcheck inside the image, with --image self")
    return True


COMMAND = Command(
    "hwcheck [--node] [OPTION...]",
    "Proves that this node is fit for measuring, or names the cause and its fix. "
    "Exits 0 if ready, 1 if not, 2 on bad input, and 3 if it could not tell.",
    [
        Option("--node", "check this machine; the default"),
        Option("--image", "check the image that hwcheck runs in", "self", _this_image, False),
        Option(
            "--spec", f"what is required; else $HWCHECK_SPEC, {spec.SITE_SPEC}, or none", "FILE"
        ),
        Option(
            "--only",
            f"check and require just these: {', '.join(areas.NAMES)}",
            "AREA,...",
            _areas,
            repeat=True,
        ),
        Option("--user", "as root, check as this user", "NAME"),
        Option(
            "--format",
            ", ".join(formats.FORMATS),
            "FORMAT",
            one_of(formats.FORMATS, "format"),
            "text",
        ),
        Option(
            "--output",
            "also write there, in the extension's format; repeatable",
            "FILE",
            _output_file,
            repeat=True,
            short="-o",
        ),
        Option("--verbose", "list every check", short="-v"),
        Option("--passive", "take no counter and load no CPU: safe beside a job"),
        Option("--thorough", "add the proofs that take a second or more"),
        Option("--strict", "warnings on required checks fail"),
        Option("--sysroot", "read a saved proc/ and sys/; try nothing", "DIR"),
        Option(
            "--timeout",
            f"for the whole node; {DEFAULT_TIMEOUT} by default",
            "SECONDS",
            seconds,
            DEFAULT_TIMEOUT,
        ),
        Option("--python", "the interpreter that runs the checks", "PATH"),
        Option("--perfctr-script", "print the shell script for a perfctr node that has no Python"),
        Option("--perfctr-output", "judge what that script printed there", "FILE"),
    ],
)


def main(words: "list[str]") -> int:
    options, _ = COMMAND.parse(words)
    for first, second in _CANNOT_BE_COMBINED:
        if options[first] and options[second]:
            raise InputError(f"--{first} and --{second} cannot be combined".replace("_", "-"))
    if options["perfctr_script"]:
        from hwcheck.checks.perfctr.survey import script

        console.write(script().decode())
        return 0
    for path, _ in options["output"]:
        console.check_writable(path)
    report = Report([_check(options)])
    try:
        console.write(formats.render(report, options["format"], console.style(options["verbose"])))
    finally:
        for path, name in options["output"]:
            text = formats.render(report, name, formats.Style(verbose=options["verbose"]))
            console.save(path, text.encode())
    return EXIT_CODES[report.verdict]


def _check(options: "dict[str, Any]") -> "NodeReport":
    if options["perfctr_output"]:
        from hwcheck.checks.perfctr.gathered import check_gathered

        return check_gathered(_request(options), options["perfctr_output"])
    return check_node(_request(options))


def _request(options: "dict[str, Any]") -> Request:
    # This machine's own spec says nothing about another machine's saved tree.
    elsewhere = options["sysroot"] or options["perfctr_output"]
    path = spec.locate(options["spec"] or ("none" if elsewhere else None))
    same_names = ("user", "passive", "thorough", "strict", "image", "sysroot", "timeout", "python")
    return Request(
        spec.load(path, areas) if path else None,
        [name for names in options["only"] for name in names],
        **{name: options[name] for name in same_names},
    )
