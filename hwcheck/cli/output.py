"""The options that say how to show a report and where to save it."""

import os
from contextlib import suppress
from typing import Callable, List, Tuple

from hwcheck import values
from hwcheck.cli import console
from hwcheck.cli.parser import Arguments, Many, Parser, add_format
from hwcheck.errors import InputError
from hwcheck.model import EXIT_CODES, Report
from hwcheck.node.files import trust
from hwcheck.report import formats
from hwcheck.report.formats import nagios, prometheus
from hwcheck.report.page import Style


class OutputArguments(Arguments):
    format: str
    output: List[Tuple[str, str]]
    verbose: bool


def add_options(parser: Parser) -> None:
    add = parser.add_argument_group("output").add_argument
    add_format(add, formats.FORMATS)
    add_output(add)
    add("-v", "--verbose", action="store_true", help="list every check")


def add_output(add: Callable[..., object]) -> None:
    add(
        "-o",
        "--output",
        metavar="FILE",
        type=_with_format,
        action=Many,
        help="also save the report, in the format of the file's extension, such as .json or "
        ".html; repeatable",
    )


def _with_format(path: str) -> Tuple[str, str]:
    return values.with_format(path, formats.by_extension())


def prepare(options: OutputArguments) -> None:
    """Refuses before the work is done what could not be delivered after it."""
    formats.load(options.format)
    for path, name in options.output:
        formats.load(name)
        console.check_writable(path)


def deliver(report: Report, options: OutputArguments) -> int:
    """Prints and saves the report, and returns the exit code."""
    try:
        for piece in formats.pieces(report, options.format, console.style(options.verbose)):
            console.write(piece)
    finally:
        save(report, options.output, options.verbose)
    if options.format == "nagios":
        return nagios.exit_code(report)
    return EXIT_CODES[report.verdict]


def save(report: Report, outputs: List[Tuple[str, str]], verbose: bool = False) -> None:
    """Writes each file, also if another cannot be written."""
    errors = []
    for path, name in outputs:
        pieces = formats.pieces(report, name, Style(verbose=verbose))
        try:
            console.save(path, map(str.encode, pieces))
        except InputError as error:
            errors.append(str(error))
    if errors:
        raise InputError("; ".join(errors))


def named_in(words: List[str]) -> List[Tuple[str, str]]:
    """Returns the valid values of --output, even in a command line that does not parse."""
    outputs = []
    for word, following in zip(words, [*words[1:], ""]):
        flag, equals, attached = word.partition("=")
        if flag in ("-o", "--output"):
            with suppress(ValueError):
                outputs.append(_with_format(attached if equals else following))
    return outputs


def withdraw_metrics(outputs: List[Tuple[str, str]]) -> None:
    """Sets the verdict in Prometheus files to unknown, so that no old one is served."""
    for path in (path for path, name in outputs if name == "prometheus" and os.path.isfile(path)):
        with suppress(OSError, InputError):
            with open(path, encoding="ascii", errors="replace") as file:
                text = prometheus.withdrawn(file.read())
            if text:
                try:
                    console.save(path, text.encode())
                except InputError:  # As on a full disk.
                    os.unlink(trust.destination(path))


def with_nagios_exit_codes(main: Callable[[List[str]], int], words: List[str]) -> int:
    """Returns `main(words)`. If that fails, the metrics that it was to replace say `unknown`.

    To Nagios, exit code 2 is a critical node, so there bad usage is 3, on standard output.
    """
    try:
        return main(words)
    except SystemExit:  # --help or --version
        raise
    except BaseException as error:
        withdraw_metrics(named_in(words))
        is_nagios = "--format=nagios" in words or ("--format", "nagios") in zip(words, words[1:])
        if not (is_nagios and isinstance(error, InputError)):
            raise
        console.write(nagios.complaint(str(error)))
        return nagios.UNKNOWN
