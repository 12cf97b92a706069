"""hwcheck from Python. The names in `__all__` keep working in later releases.

The keywords are the command line's options, and the command line calls these functions. Bad input
raises InputError; a fault of a node is a finding. Each function imports what only it needs, so that
a check of this machine does not load the other commands.
"""

import os
import shlex
from typing import TYPE_CHECKING, Any, Dict, Iterable, List, Optional, Sequence, Union

from hwcheck import areas, values
from hwcheck import spec as specs
from hwcheck.engine import as_root, inspection, verdict
from hwcheck.engine.runner import DEFAULT_TIMEOUT, Request
from hwcheck.errors import InputError
from hwcheck.model import Finding, Interrupted, NodeReport, Report
from hwcheck.remote.route import DEFAULT_PARALLEL, Route
from hwcheck.remote.watcher import Watcher
from hwcheck.report import formats
from hwcheck.report.fleet import Exclusions
from hwcheck.report.page import Style
from hwcheck.text import counted, suggestion

if TYPE_CHECKING:
    from hwcheck.report.changes import Change

__all__ = [
    "Finding",
    "InputError",
    "Interrupted",
    "NodeReport",
    "Report",
    "check",
    "check_images",
    "check_nodes",
    "diff",
    "exclude",
    "load",
    "rehearse",
    "render",
]

Path = Union[str, "os.PathLike[str]"]
Names = Union[str, Sequence[str], None]


def check(
    *,
    spec: Optional[Path] = None,
    from_job: Optional[Path] = None,
    only: Names = (),
    user: Optional[str] = None,
    passive: bool = False,
    thorough: bool = False,
    strict: bool = False,
    timeout: float = DEFAULT_TIMEOUT,
    python: Optional[Path] = None,
    sysroot: Optional[Path] = None,
    perfctr_output: Optional[Path] = None,
) -> Report:
    """Checks this machine, a saved tree, or what perfctr's script printed on a node."""
    tree, gathered = _text("--sysroot", sysroot), _text("--perfctr-output", perfctr_output)
    _refuse_with("--sysroot", tree, user=user, python=python)
    _refuse_with("--perfctr-output", gathered, sysroot=tree, only=only, user=user, python=python)
    given = spec
    if (tree or gathered or from_job) and spec is None:
        spec = "none"  # This machine's own spec says nothing about what was saved on another.
    wanted = request(spec, only, user, passive, thorough, strict, timeout, python, sysroot=tree)
    wanted = _with_draft(wanted, from_job, spec=given, sysroot=tree, perfctr_output=gathered)
    if gathered:
        from hwcheck.proofs.perfctr.gathered import check_gathered

        return Report([check_gathered(areas.ALL, wanted, gathered)])
    node = inspection.inspect(areas.ALL, wanted)
    return Report([node], notes=_allocation_notes(node.required) if node.scope == "node" else [])


def check_nodes(
    nodes: Names = None,
    *,
    via: str = "ssh",
    inventory: Optional[Path] = None,
    slurm_args: Optional[str] = None,
    ssh_config: Optional[Path] = None,
    parallel: int = DEFAULT_PARALLEL,
    spec: Optional[Path] = None,
    from_job: Optional[Path] = None,
    only: Names = (),
    user: Optional[str] = None,
    passive: bool = False,
    thorough: bool = False,
    strict: bool = False,
    timeout: float = DEFAULT_TIMEOUT,
    python: Optional[Path] = None,
    watcher: Optional[Watcher] = None,
) -> Report:
    """Checks other nodes. `watcher` shows the command line's progress, and is not stable."""
    from hwcheck.remote import fleet

    if nodes is not None and not nodes:
        raise InputError("the node set is empty")
    given, spec = spec, "none" if from_job else spec
    wanted = request(spec, only, user, passive, thorough, strict, timeout, python)
    wanted = _with_draft(wanted, from_job, os.getcwd() if from_job else None, spec=given)
    route = Route(
        ",".join(_texts("--node", nodes)) or None,
        _text("--via", via) or "ssh",
        _text("--inventory", inventory),
        _text("--slurm-args", slurm_args),
        _text("--ssh-config", ssh_config),
        values.converted("--parallel", str(parallel), values.parallel),
        wanted.timeout,
        wanted.python,
    )
    return fleet.check(route, wanted, uses_own_spec(spec), watcher or Watcher())


def check_images(
    *images: Path,
    engine: Optional[str] = None,
    engine_args: Optional[str] = None,
    require_host: bool = False,
    spec: Optional[Path] = None,
    from_job: Optional[Path] = None,
    only: Names = (),
    user: Optional[str] = None,
    passive: bool = False,
    thorough: bool = False,
    strict: bool = False,
    timeout: float = DEFAULT_TIMEOUT,
    python: Optional[Path] = None,
) -> Report:
    """Checks container images or, with the one name "self", the image that this runs in."""
    from hwcheck.remote import images as containers

    names = _texts("--image", images)
    engine, engine_args = _text("--engine", engine), _text("--engine-args", engine_args)
    require_host = _switch("--require-host", require_host)
    if not names:
        raise InputError("name an image")
    is_self = "self" in names
    if is_self and (len(names) > 1 or engine or engine_args):
        raise InputError("--image self takes no engine and no other image")
    given, spec = spec, "none" if from_job else spec
    sent = spec if is_self else spec_for_image(spec)
    wanted = request(sent, only, user, passive, thorough, strict, timeout, python, image=True)
    wanted = _with_draft(wanted, from_job, spec=given)
    if not is_self:
        found = containers.Engine(engine, engine_args, names)
        return containers.check(names, found, wanted, uses_own_spec(spec), require_host)
    node = inspection.inspect(areas.ALL, wanted)
    if require_host:
        verdict.require_host(node)
    return Report([node])


def rehearse(
    line: Sequence[Path],
    *,
    mpi_library: Optional[Path] = None,
    spec: Optional[Path] = None,
    only: Names = (),
    user: Optional[str] = None,
    passive: bool = False,
    thorough: bool = False,
    strict: bool = False,
    timeout: float = DEFAULT_TIMEOUT,
    python: Optional[Path] = None,
) -> Report:
    """Tries a launch line, given as its words, without running its program.

    It takes the place of the spec's own launches. The site's spec is used only if it is named.
    """
    if isinstance(line, (str, bytes)) or not line:
        raise InputError("give the launch line as its words: the launcher, then the program")
    words = list(map(os.fsdecode, line))
    wanted = request(spec_for_image(spec), only, user, passive, thorough, strict, timeout, python)
    launch = {"run": " ".join(map(shlex.quote, words)), "name": _program_in(words), "queue": True}
    if mpi_library is not None:
        launch["mpi_library"] = (_text("--mpi-library", mpi_library) or "").replace("$", "$$")
    areas.ALL.table("launch").validate([launch], "launch")
    content, origin = wanted.spec or ({}, None)

    def with_launch(tables: Dict[str, Any]) -> Dict[str, Any]:
        defaults = [entry for entry in tables.get("launch", []) if "run" not in entry]
        return dict(tables, launch=[*defaults, launch])

    overrides = [
        with_launch(each) if "launch" in each else each for each in content.get("when", [])
    ]
    wanted = wanted._replace(
        spec=specs.Spec(dict(with_launch(content), when=overrides), origin),
        only=[*wanted.only, "launch"] if wanted.only else (),
    )
    return Report([inspection.inspect(areas.ALL, wanted)])


def load(*paths: Path) -> Report:
    """Reads, validates and merges reports that were saved as JSON."""
    from hwcheck.report import loading

    return loading.merged([os.fspath(path) for path in paths])


def render(report: Report, format: str = "text", verbose: bool = False) -> str:
    if format not in formats.FORMATS:
        raise InputError(f"unknown format '{format}'{suggestion(format, formats.FORMATS)}")
    return formats.render(report, format, Style(verbose=verbose))


def diff(old: Report, new: Report) -> List["Change"]:
    from hwcheck.report import changes

    return changes.between(old, new)


def exclude(report: Report) -> str:
    """Returns the nodes to leave out as a node set for Slurm's --exclude, or ""."""
    return Exclusions(report).nodes


def request(
    spec: Optional[Path] = None,
    only: Names = (),
    user: Optional[str] = None,
    passive: bool = False,
    thorough: bool = False,
    strict: bool = False,
    timeout: float = DEFAULT_TIMEOUT,
    python: Optional[Path] = None,
    image: bool = False,
    sysroot: Optional[str] = None,
) -> Request:
    """Validates the options that every check takes, and loads the spec."""
    names = [
        name
        for text in _texts("--only", only)
        for name in values.converted("--only", text, area_names)
    ]
    seconds = values.converted("--timeout", str(timeout), values.seconds)
    user, interpreter = _text("--user", user), _text("--python", python)
    _refuse_with("--passive", passive, thorough=thorough)
    path = specs.locate(_text("--spec", spec))
    return Request(
        spec=as_root.load_spec(areas.ALL, path, user) if path else None,
        only=names,
        user=user,
        passive=_switch("--passive", passive),
        thorough=_switch("--thorough", thorough),
        strict=_switch("--strict", strict),
        image=image,
        sysroot=sysroot,
        timeout=seconds,
        python=interpreter,
    )


def area_names(text: str) -> List[str]:
    return values.some_of(text, areas.NAMES, "area")


def uses_own_spec(spec: Optional[Path]) -> bool:
    """Returns whether the caller chose no spec, so that a node that is sent none uses its own."""
    return spec is None and not os.environ.get("HWCHECK_SPEC")


def spec_for_image(spec: Optional[Path]) -> Optional[Path]:
    """Returns the spec to send to an image, which is never this machine's site spec."""
    return "none" if uses_own_spec(spec) else spec


def _with_draft(
    wanted: Request, script: Optional[Path], folder: Optional[str] = None, **others: object
) -> Request:
    """Returns the request with the job script's draft as its spec, if there is a script."""
    path = _text("--from-job", script)
    if not path:
        return wanted
    from hwcheck.drafts.from_job import spec_of_file

    _refuse_with("--from-job", path, **{name.replace("_", "-"): others[name] for name in others})
    draft = as_root.load_spec(
        areas.ALL, path, wanted.user, lambda file: spec_of_file(file, folder, wanted.user)
    )
    return wanted._replace(spec=draft)


def _program_in(words: Sequence[str]) -> str:
    """Returns a short name for a launch."""
    from hwcheck.shell import launch_line

    try:
        words = launch_line.split(words).command
    except launch_line.CannotSplit:
        pass
    return os.path.basename(words[0]).strip() or "launch"


def _text(flag: str, value: object) -> Optional[str]:
    """Returns the value as the word that a command line would hold."""
    if value is None:
        return None
    word = os.fsdecode(value) if isinstance(value, (bytes, os.PathLike)) else str(value)
    return values.converted(flag, word, str)


def _texts(flag: str, given: Union[str, Sequence[Path], None]) -> List[str]:
    """Returns the values of a repeatable option, which was given as one or as a list."""
    if given is None:
        return []
    listed = given if isinstance(given, Iterable) and not isinstance(given, str) else [given]
    return [values.converted(flag, _text(flag, each) or "", str) for each in listed]


def _switch(flag: str, value: object) -> bool:
    """Returns the value of an option that is on or off. The text "no" must not switch it on."""
    if isinstance(value, str):
        raise InputError(f"{flag} takes no value")
    return bool(value)


def _refuse_with(flag: str, given: object, **others: object) -> None:
    for name, value in others.items():
        if given and value:
            raise InputError(f"{flag} and --{name} cannot be combined")


def _allocation_notes(required: List[str]) -> List[str]:
    """Returns a note if this checked only one node of a Slurm allocation."""
    held, step = (os.environ.get(f"SLURM_{of}_NUM_NODES", "") for of in ("JOB", "STEP"))
    if not held.isdecimal():
        return []
    on_a_node = "SLURMD_NODENAME" in os.environ
    others = int(held) - on_a_node
    # Under `srun -N3 hwcheck` every node is checked. salloc's shell is a step with one task.
    one_for_each = step == held and os.environ.get("SLURM_STEP_NUM_TASKS") != "1"
    if others < 1 or (on_a_node and one_for_each):
        return []
    left_out = f"left out {others} of the allocation's {counted(int(held), 'node')}"
    if "launch" not in required:
        return [f"This {left_out}. `hwcheck --via slurm` checks them all."]
    # A launch reaches the nodes by itself, and cannot be tried inside a step of ours.
    others_required = ",".join(area for area in required if area not in ("job", "launch"))
    if not others_required:
        return []
    return [f"Only the launch reached other nodes. For {others_required}, this {left_out}."]
