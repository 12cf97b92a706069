"""Tells from a shell's own messages what went wrong with a line."""

import re
from typing import List, Optional

from hwcheck.engine.job import checks
from hwcheck.engine.job.modules.causes import NO_MODULE_SYSTEM
from hwcheck.engine.outcome import Fix, Outcome, failed
from hwcheck.node.proc.job_script import OWN_WORD
from hwcheck.text import shorten

# As bash, dash, ksh, zsh and csh word them.
_NOT_FOUND = re.compile(
    r"command not found: (\S+)|(?<![^\s:])([^\s:]+): (?:[Cc]ommand )?not found(?!: )"
)
_UNSET = re.compile(
    r"\b(\w+)(?:\[[^]]{0,200}\])?: (?:unbound variable|parameter not set|Undefined var)"
)
_SYNTAX = re.compile(
    r"[Ss]yntax error|parse error|[Bb]ad substitution|Illegal option|unexpected operator"
    r"|unexpected EOF|Illegal variable name|Expression Syntax|Badly placed|Unmatched|Missing \W"
)
_CANNOT = re.compile(r"No such file|no such file|[Pp]ermission denied|cannot open|can't cd")
_CARRIAGE_RETURN = re.compile(r"\r|\\r'|\^M")
_CSH_COMMANDS = ("setenv", "unsetenv", "endif", "foreach", "limit")
_BASH_COMMANDS = ("source", "[[", "declare", "typeset", "shopt", "function", "pushd", "let")
_BASHISM = re.compile(
    r'"\(" unexpected|Bad substitution|Illegal option|unexpected operator|redirection unexpected'
)
_ACTIVATION = re.compile(r"\b(conda|mamba|micromamba|spack) +(?:env +)?(?:activate|load)\b")
_NO_HOOK = re.compile(
    r"Run '(?:conda|mamba) init'|not been properly configured to use 'conda|Shell not initialized"
    r"|running as a subprocess and can't modify|requires [Ss]pack's shell support"
)
# Where the shell gives its own name, it counts the lines of our script, which the user never sees.
_OUR_LINE_NUMBER = re.compile(
    r"^((?:/\S*/)?-?(?:ba|da|k)?sh(?:: eval)?|\(eval\)(?::[a-z.]+)?)"
    r"(?:: line \d+|: \d+(?=: (?:eval|cd|\.): )|(?:: eval)?\[\d+\](?:: eval\[\d+\])*|:\d+)(?=: )"
)
_TO_BASH = Fix(user='Set shell = "bash" in [job], and start the job script with #!/bin/bash.')


def own_words(output: str, line: str = "") -> List[str]:
    """Returns what a step printed, without the trace of `set -x` or the echo of `set -v`."""
    echoed = {part.strip() for part in line.splitlines()}
    printed = (part.strip(" \t") for part in output.split("\n"))
    return [
        _OUR_LINE_NUMBER.sub(r"\1", part)
        for part in printed
        if part
        and part[0] != "+"
        and OWN_WORD not in part
        and not any(part in (each, f"eval '{each}", f"eval {each}") for each in echoed)
    ]


def first_error(said: List[str]) -> Optional[str]:
    errors = (_NOT_FOUND, _UNSET, _SYNTAX, _CANNOT)
    # A shell's message names its source before a colon; csh's syntax errors are one short phrase.
    for text in said:
        if (": " in text or _SYNTAX.match(text)) and any(error.search(text) for error in errors):
            return shorten(text.replace("\r", "\\r"))
    return None


def diagnose(line: str, said: List[str], csh: bool, bash: bool) -> Optional[Outcome]:
    """Returns the fault, if the line's output shows one with a cause of its own, whatever its
    status.
    """
    shown = f"`{shorten(line, 120)}`"
    for text in said:
        missing = _NOT_FOUND.search(text)
        command = (missing.group(1) or missing.group(2)) if missing else ""
        summary = f"{shown}: {shorten(text)}"
        if _CARRIAGE_RETURN.search(text) and ("not found" in text or _SYNTAX.search(text)):
            fix = Fix(user="Convert the sourced script: sed -i 's/\\r$//' FILE")
            return failed(checks.SETUP_FAILED, f"{shown} reads Windows line ends", fix)
        if command in ("module", "ml"):
            return failed(NO_MODULE_SYSTEM, summary)
        fix_for_hook = _missing_hook(line, text, command, csh)
        if fix_for_hook:
            return failed(checks.NO_SHELL_HOOK, summary, fix_for_hook)
        fix_for_shell = _other_shell(text, command, csh)
        if fix_for_shell and not (bash and fix_for_shell is _TO_BASH):
            return failed(checks.WRONG_SHELL, summary, fix_for_shell)
    return None


def unset_variable(line: str, said: List[str], csh: bool) -> Optional[Outcome]:
    match = next(filter(None, map(_UNSET.search, said)), None)
    if not match:
        return None
    name, shown = match.group(1), shorten(line, 120)
    if csh or re.search(rf"\$\{{?{name}\b", line):
        advice = f"Set {name} before this line" + ("." if csh else f", or write ${{{name}:-}}.")
    else:
        advice = f"Lift the option for this line: `set +u; {shown}; set -u`"
    summary = f"`{shown}` reads ${name}, which is not set" + ("" if csh else ", under `set -u`")
    return failed(checks.NOUNSET, summary, Fix(user=advice), variable=name)


def _missing_hook(line: str, text: str, command: str, csh: bool) -> Optional[Fix]:
    used = _ACTIVATION.search(line)
    said = _NO_HOOK.search(text)
    if not (said or (used and command == used.group(1))) or (not used and "deactivate" in line):
        return None
    tool = used.group(1) if used else "spack" if "Spack" in text else "conda"
    end = "csh" if csh else "sh"
    if tool == "spack":
        root = "$SPACK_ROOT" if csh or not said else '"$(spack location -r)"'
        hook = f"source {root}/share/spack/setup-env.{end}"
    elif tool == "micromamba" and said and not csh:
        hook = 'eval "$(micromamba shell hook -s posix)"'
    else:
        root = '"$(conda info --base)"' if said and not csh else "CONDA_FOLDER"
        hook = f"source {root}/etc/profile.d/conda.{end}"
    other = "" if said else f", or load the module that has {tool}"
    mamba = " Then activate with conda, not mamba." if tool == "mamba" else ""
    return Fix(user=f"Add `{hook}` to the job, before this line{other}.{mamba}")


def _other_shell(text: str, command: str, csh: bool) -> Optional[Fix]:
    if csh:
        is_bourne = command in ("export", ".", "fi", "then", "[[") or "=" in command
        return _TO_BASH if is_bourne or "Illegal variable name" in text else None
    if command in _CSH_COMMANDS:
        return Fix(user='Source the .sh twin of that script, or set shell = "tcsh" in [job].')
    return _TO_BASH if command in _BASH_COMMANDS or _BASHISM.search(text) else None
