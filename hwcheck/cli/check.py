"""`hwcheck --node` and `hwcheck --image`."""

from functools import partial
from typing import Any, Callable, Dict, List, Optional

from hwcheck import api, areas, spec
from hwcheck.cli import COMMANDS, INTERRUPTED, console, output, route
from hwcheck.cli.parser import VERDICT_CODES, Arguments, Many, Once, Parser, add_timeout
from hwcheck.engine.runner import DEFAULT_TIMEOUT
from hwcheck.errors import InputError
from hwcheck.model import Report
from hwcheck.remote.route import DEFAULT_PARALLEL


class CheckArguments(Arguments):
    spec: Optional[str]
    only: List[List[str]]
    user: Optional[str]
    passive: bool
    thorough: bool
    strict: bool
    timeout: float
    python: Optional[str]

    def keywords(self) -> Dict[str, Any]:
        """Returns them as the API takes them."""
        names = ("spec", "user", "passive", "thorough", "strict", "timeout", "python")
        only = [name for names in self.only for name in names]
        return dict({name: getattr(self, name) for name in names}, only=only)


def add_options(parser: Parser, about_spec: str) -> None:
    """Adds the options that say what to check, wherever that is done."""
    add = parser.add_argument_group("what to check").add_argument
    add(
        "--spec",
        metavar="FILE",
        action=Once,
        help=about_spec,
    )
    add(
        "--only",
        metavar="AREA,...",
        type=api.area_names,
        action=Many,
        help=f"check only these areas, and require them: {', '.join(areas.NAMES)}",
    )
    add("--user", metavar="NAME", help="as root, check as this user")
    add(
        "--passive",
        action="store_true",
        help="use no counter and load no CPU, so that running jobs are not disturbed",
    )
    add("--thorough", action="store_true", help="also run the slower checks")
    add("--strict", action="store_true", help="treat a warning on a required check as a failure")
    add_timeout(add, f"the time limit for each node; {DEFAULT_TIMEOUT} by default")
    add("--python", metavar="PATH", help="the Python that runs the checks")


PARSER = Parser(
    "hwcheck [--node [NODESET] | --via slurm | --image IMAGE] [OPTION...]",
    "Checks that a node or a container is ready for measurements: that its hardware counters, "
    "energy readings, modules and Python really work. If not, it names the cause and the fix. It "
    "changes nothing, and needs no root.",
    examples={
        "Check this machine": "hwcheck",
        "Check the nodes of your Slurm allocation": "hwcheck --via slurm",
        "Find out whether a job script will start, without running its program": (
            "hwcheck --from-job job.sh"
        ),
        "Measure the FLOP/s and the energy of an MPI program": (
            "hwcheck run --metrics flops,energy -- srun ./solver"
        ),
        "Find the slow nodes of a rack, over SSH": (
            "hwcheck --node 'nid[001-512]' --only performance,system -o rack.html"
        ),
        "Check a container image": "hwcheck --image bench.sif",
    },
    exit_codes=VERDICT_CODES,
    more="commands, each with a --help of its own:\n"
    + "\n".join(f"  {name:12}{about}" for name, about in COMMANDS.items()),
)
add_options(
    PARSER,
    f"a TOML file that says what the job needs; by default $HWCHECK_SPEC or {spec.SITE_SPEC}. "
    "With none, only counters are required",
)
PARSER.add_argument_group("a job").add_argument(
    "--from-job",
    metavar="FILE",
    action=Once,
    help="check what this job script needs. Its setup lines are run, and its programs are not",
)
route.add_options(PARSER, many_nodes=True)

add = PARSER.add_argument_group("images").add_argument
add(
    "--image",
    metavar="IMAGE",
    action=Many,
    help="check this container image, or `self` for the one that hwcheck runs in; repeatable",
)
add(
    "--engine",
    metavar="PROGRAM",
    help="podman, docker or apptainer; by default the first that is installed",
)
add(
    "--engine-args",
    metavar="OPTIONS",
    help="more options for the engine's run command, given as --engine-args='-u 99'",
)
add(
    "--require-host",
    action="store_true",
    help="also fail if this host or its container engine keeps the image from counting",
)
add(
    "--write-seccomp",
    metavar="FILE",
    help="write a copy of podman's seccomp profile that lets containers count",
)

add = PARSER.add_argument_group("what was saved on a node").add_argument
add("--sysroot", metavar="DIR", help="judge what `hwcheck save` saved, and not this machine")
add(
    "--perfctr-script",
    action="store_true",
    help="print a shell script that examines a Linux 2.6 node with perfctr and no Python",
)
add("--perfctr-output", metavar="FILE", help="judge what that script printed there")

output.add_options(PARSER)


class _Arguments(CheckArguments, route.RouteArguments, output.OutputArguments):
    from_job: Optional[str]
    parallel: Optional[int]
    image: List[str]
    engine: Optional[str]
    engine_args: Optional[str]
    require_host: bool
    write_seccomp: Optional[str]
    sysroot: Optional[str]
    perfctr_script: bool
    perfctr_output: Optional[str]

    @property
    def is_remote(self) -> bool:
        return super().is_remote or bool(self.parallel)


def main(words: List[str]) -> int:
    return output.with_nagios_exit_codes(_main, words)


def _main(words: List[str]) -> int:
    options = PARSER.parse(words, _Arguments())
    _refuse_mixed_targets(options)
    if options.perfctr_script:
        from hwcheck.proofs.perfctr.survey import script

        console.write(script().decode())
        return 0
    if options.write_seccomp:
        from hwcheck.remote import permissions

        console.save(options.write_seccomp, permissions.seccomp_profile())
        if not options.image:
            return 0
    output.prepare(options)
    try:
        return output.deliver(_check(options), options)
    except api.Interrupted as interrupted:
        output.deliver(interrupted.report, options)
        return INTERRUPTED


def _refuse_mixed_targets(options: _Arguments) -> None:
    """Refuses options that belong to different functions of the API."""
    for name in ("node", "sysroot", "perfctr_output"):
        if getattr(options, name) and options.image:
            raise InputError(f"--{name} and --image cannot be combined".replace("_", "-"))
    for name in ("engine", "engine_args", "require_host"):
        if getattr(options, name) and not options.image:
            raise InputError(f"--{name} needs --image".replace("_", "-"))
    for name in ("image", "sysroot", "perfctr_output"):
        if getattr(options, name) and options.is_remote:
            raise InputError(f"--{name} cannot be combined with other nodes".replace("_", "-"))


def _check(options: _Arguments) -> Report:
    check: Callable[..., Report]
    if options.image:
        check = partial(
            api.check_images,
            *options.image,
            engine=options.engine,
            engine_args=options.engine_args,
            require_host=options.require_host,
        )
    elif options.is_remote:
        check = partial(
            api.check_nodes,
            options.nodes,
            via=options.via or "ssh",
            inventory=options.inventory,
            slurm_args=options.slurm_args,
            ssh_config=options.ssh_config,
            parallel=options.parallel or DEFAULT_PARALLEL,
            watcher=route.watcher(),
        )
    else:
        check = partial(api.check, sysroot=options.sysroot, perfctr_output=options.perfctr_output)
    return check(from_job=options.from_job, **options.keywords())
