"""Variables that are known to falsify measurements or break their tools."""

import os

from hwcheck import TYPE_CHECKING
from hwcheck.checks.env import causes
from hwcheck.checks.outcome import Fix, Outcome, warned
from hwcheck.node.facts import CPU_FOLDER
from hwcheck.text import shorten

if TYPE_CHECKING:
    from collections.abc import Iterator

    from hwcheck.checks.context import Context

_OFF = ("", "0", "false", "no", "off")
# Each with the only values that matter, or none if any value but an "off" does.
_DISTORTING: "dict[str, tuple[str, tuple[str, ...]]]" = {
    "LIBPFM_FORCE_PMU": ("makes PAPI encode events for a CPU that may not be this one", ()),
    "LIBPFM_ENCODE_INACTIVE": ("lets PAPI accept the events of other CPUs", ()),
    "PAPI_CSV_EVENT_FILE": ("replaces the definitions of PAPI's presets", ()),
    "PAPI_MULTIPLEX": ("makes PAPI's high-level counts estimates", ("1",)),
    "MALLOC_CHECK_": ("can add checks to every allocation", ()),
    "MALLOC_PERTURB_": ("fills all memory that is allocated or freed", ()),
    "LD_DEBUG": ("makes the loader log its work in every process", ()),
    "LD_PROFILE": ("makes the loader profile a library", ()),
    "OMP_DYNAMIC": ("lets the number of threads follow the node's load", ("true",)),
    "CUDA_LAUNCH_BLOCKING": ("makes every GPU kernel launch wait", ("1",)),
    "PYTHONTRACEMALLOC": ("makes Python trace every allocation", ()),
    "PYTHONDEVMODE": ("makes Python check every allocation", ()),
    "PYTHONMALLOC": ("makes Python check every allocation", ("debug", "malloc_debug")),
}
# Not allocators or sites' trackers, which many healthy jobs preload.
_INSTRUMENTING = ("libasan", "libtsan", "liblsan", "libfaketime", "libefence", "libmemusage")
_POINT_LOCALES = ("C", "POSIX", "en_US", "en_GB")


def find(context: "Context") -> "Iterator[tuple[str, Outcome]]":
    """Each variable that is a hazard, with a warning."""
    env = context.node.env
    for name, (effect, values) in _DISTORTING.items():
        value = env.get(name, "").lower()
        if value in values or not (values or value in _OFF):
            yield name, warned(causes.ENV_DISTORTS, f"{name}={env[name]} {effect}", _unset(name))
    for name, judge in _JUDGES.items():
        outcome = judge(context, env[name]) if env.get(name) else None
        if outcome:
            yield name, outcome
    yield from _locale(context)
    yield from _time_format(context)


def _unset(name: str) -> Fix:
    return Fix(user=f"Add `unset {name}` to [job] setup and to the job script.")


def _preload(context: "Context", value: str) -> "Outcome | None":
    for library in value.replace(":", " ").split():
        if os.path.basename(library).startswith(_INSTRUMENTING):
            summary = f"LD_PRELOAD puts {library} into every process"
            return warned(causes.ENV_DISTORTS, summary, _unset("LD_PRELOAD"))
    # Only the loader knows how it expands $LIB, and where it looks.
    for line in context.node.run(["/bin/sh", "-c", ":"]).stderr.splitlines():
        if "cannot be preloaded" in line:
            return warned(causes.ENV_BREAKS_TOOLS, shorten(line), _unset("LD_PRELOAD"))
    return None


def _temporary_folder(context: "Context", value: str) -> "Outcome | None":
    if context.node.is_dir(value) and context.node.allows(value, os.W_OK):
        return None
    fix = Fix(user='Add `mkdir -p "$TMPDIR"` or `unset TMPDIR` to [job] setup and the job script.')
    return warned(causes.ENV_BREAKS_TOOLS, f"TMPDIR={value} is no writable folder here", fix)


def _threads(context: "Context", value: str) -> "Outcome | None":
    # Not the CPUs that we may use: hwcheck often runs in a smaller step than the job.
    cpus = len(context.node.read_cpus(f"{CPU_FOLDER}/online") or [])
    first = value.partition(",")[0].strip()
    if not (cpus and first.isdecimal() and len(first) < 10 and int(first) > cpus):
        return None
    summary = f"OMP_NUM_THREADS={value} is more than the node's {cpus} CPUs, so threads take turns"
    return warned(
        causes.ENV_DISTORTS, summary, Fix(user=f"`export OMP_NUM_THREADS={cpus}` at most.")
    )


def _python_home(context: "Context", value: str) -> "Outcome | None":
    node = context.node
    python = node.which("python3")
    if not python or "python" in context.plan.tables:  # That area says more.
        return None
    from hwcheck.node import trust

    trust.insist_on_variables(node.env, ["PYTHONHOME"])
    if node.run([python, "-S", "-c", ""]).status in (0, None):
        return None
    if node.run([python, "-E", "-S", "-c", ""]).status != 0:
        return None
    summary = f"{python} cannot start with PYTHONHOME={value}"
    return warned(causes.ENV_BREAKS_TOOLS, summary, _unset("PYTHONHOME"))


_JUDGES = {
    "LD_PRELOAD": _preload,
    "TMPDIR": _temporary_folder,
    "OMP_NUM_THREADS": _threads,
    "PYTHONHOME": _python_home,
}


def _locale(context: "Context") -> "Iterator[tuple[str, Outcome]]":
    node = context.node
    name = next((name for name in ("LC_ALL", "LC_NUMERIC", "LANG") if node.env.get(name)), None)
    if name is None or node.env[name].partition(".")[0] in _POINT_LOCALES:
        return
    # A locale that is not installed has no effect.
    if node.run([node.which("locale") or "/usr/bin/locale", "decimal_point"]).stdout.strip() == ",":
        yield name, warned(causes.DECIMAL_COMMA, f"{name}={node.env[name]} writes 1.5 as 1,5")


def _time_format(context: "Context") -> "Iterator[tuple[str, Outcome]]":
    job, env = context.plan.tables.get("job"), context.node.env
    if job is None or "zsh" in job.get("shell", ""):
        return
    setup = "\n".join(job.get("setup", []))
    is_set = "TIMEFMT" in env or "TIMEFMT=" in setup
    if is_set and "TIMEFORMAT" not in env and "TIMEFORMAT=" not in setup:
        yield "TIMEFMT", warned(causes.ENV_IGNORED, "TIMEFMT is set, but the shell is not zsh")
