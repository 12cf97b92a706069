"""One launch from its line to its findings: what is tried, and in which order."""

import os
from contextlib import ExitStack
from typing import Callable, Iterator, Optional, Sequence, Tuple

from hwcheck.areas.launch import causes, checks, examining, openmp, placement, resources, world
from hwcheck.areas.launch.expansion import expand
from hwcheck.areas.launch.job_files import JobFiles
from hwcheck.areas.launch.launcher import Launcher
from hwcheck.areas.launch.named_files import is_a_program
from hwcheck.areas.launch.records import Command
from hwcheck.areas.launch.starting import (
    QUEUEING,
    judge_start,
    other_allocation,
    reason_not_to_start,
)
from hwcheck.areas.launch.table import Entry, subject_of
from hwcheck.engine import as_root
from hwcheck.engine.context import Check, Context
from hwcheck.engine.outcome import Outcome, StopCheck, failed, passed, unknown
from hwcheck.model import FAIL, Finding
from hwcheck.node.files import trust
from hwcheck.node.ranks import probe
from hwcheck.node.ranks.launching import Request
from hwcheck.proofs.env.causes import FOLDER_MISSING
from hwcheck.shell import launch_line
from hwcheck.shell import launch_options as options
from hwcheck.shell.launch_line import Changes, changes_of
from hwcheck.shell.program_names import INTERPRETERS, starts_ranks, without_version
from hwcheck.text import counted, listed

_MAX_FILES = 500


def rehearse(context: Context, entry: Entry) -> Iterator[Finding]:
    with ExitStack() as in_its_folder:
        yield from _Rehearsal(context, entry, in_its_folder).findings()


class _Rehearsal:
    """Each `_judge_` method leaves what it found for those that follow."""

    _examined: examining.Examined
    _files: JobFiles

    def __init__(self, context: Context, entry: Entry, stack: ExitStack) -> None:
        self._context, self._node = context, context.node
        self._entry, self._subject = entry, subject_of(entry)
        self._stack = stack
        self._ran_in_the_job = False

    def findings(self) -> Iterator[Finding]:
        line = self._attempt(checks.LINE, self._judge_line)
        yield line
        if not line.works:
            return
        way_in = [line]
        if any(not step.is_of_the_shell for step in self._line.steps):
            way_in = [self._attempt(checks.LAUNCHER, self._judge_launcher, way_in)]
            yield way_in[0]
        if self._line.container:
            way_in = [self._attempt(checks.CONTAINER, self._judge_container, way_in)]
            yield way_in[0]
            if not way_in[0].works:
                return
            for finding in self._examined.program.findings:
                self._context.adopt(finding, way_in)
        else:
            steps = self._line.steps
            by_launcher = bool(steps) and steps[-1].role == options.LAUNCHER
            command = Command(self._subject, self._line.command, [line])
            self._examined = examining.examine(
                self._context, command, changes_of(steps), by_launcher
            )
        yield from self._examined.program.findings
        if self._entry.get("start", True):
            start = self._attempt(checks.START, self._judge_start, way_in)
            yield start
            if start.works:
                yield from self._of_the_ranks(start)
                return
        if not self._line.container:
            yield self._attempt(checks.INPUTS, self._files.judge_inputs_here, [line])

    def _of_the_ranks(self, start: Finding) -> Iterator[Finding]:
        launch, program = self._launch, self._examined.program
        # An MPI that fails may end a rank before that has described its node.
        is_described = all(rank.host in launch.nodes for rank in launch.ranks)
        broken = [each for each in program.findings if each.status == FAIL]
        if is_described:
            nodes = self._attempt(checks.NODES, self._judge_nodes, [start, *broken])
            broken += [nodes] if nodes.status == FAIL else []
            yield nodes
        mpi = self._attempt(checks.MPI, self._judge_mpi, [start, *broken])
        yield mpi
        is_cut_short = mpi.status == FAIL and launch.exit.status != 0
        after = [mpi] if is_cut_short or not (is_described or mpi.works) else [start]
        yield self._attempt(checks.THREADS, self._judge_threads, after)
        yield self._attempt(checks.PLACEMENT, self._judge_placement, after)
        after = [start] if is_described else after
        yield self._attempt(checks.INPUTS, lambda: self._files.judge_inputs(self._nodes()), after)
        yield self._attempt(checks.FOLDERS, lambda: self._files.judge_folders(self._nodes()), after)
        yield self._attempt(checks.LIMITS, self._judge_limits, [start])

    def _attempt(
        self, check: Check, judge: Callable[[], Outcome], after: Sequence[Finding] = ()
    ) -> Finding:
        finding = self._context.attempt(check, judge, self._subject, after)
        # What a login node says of these holds for the job too.
        is_about_files = check in (checks.CONTAINER, checks.INPUTS, checks.FOLDERS)
        if self._ran_in_the_job or is_about_files or finding.cause == causes.NOT_IN_A_JOB.id:
            finding.on_host = False
        return finding

    def _judge_line(self) -> Outcome:
        try:
            folder = self._context.path(self._entry.get("folder", ""))
            self._stack.enter_context(examining.changed(self._node, Changes(folder, {}, False)))
            shell = expand(self._node, self._entry["run"])
            self._line = line = launch_line.split(shell.words)
            with examining.changed(self._node, changes_of(self._steps_on_the_host())):
                folder = self._node.working_folder() or "."
                self._refuse_a_wrapper()
                as_root.vet_command([each for each in shell.words if each], self._node.env)
        except launch_line.BrokenLine as error:
            return failed(causes.LINE_BROKEN, str(error))
        except launch_line.ClosedContainer as error:
            return unknown(causes.CONTAINER_NOT_CHECKED, str(error))
        except launch_line.CannotSplit as error:
            return unknown(causes.LINE_UNCLEAR, str(error))
        except (FileNotFoundError, NotADirectoryError, PermissionError) as error:
            return failed(FOLDER_MISSING, f"{error.filename}: {error.strerror}")
        self._files = JobFiles(self._context, self._entry, line, shell, folder)
        names = [step.name for step in line.steps if not step.is_of_the_shell]
        summary = f"the program is {line.command[0]}"
        if names:
            summary += f", under {listed(names)}"
        if not self._entry.get("start", True):
            summary += "; with start = false, no rank is tried"
        return passed(summary)

    def _steps_on_the_host(self) -> Sequence[launch_line.Step]:
        steps, engine = self._line.steps, self._line.step(options.CONTAINER)
        return steps[: steps.index(engine) + 1] if engine else steps

    def _refuse_a_wrapper(self) -> None:
        """Raises CannotSplit if the program may be a wrapper, which would pass for the real one."""
        name, *arguments = self._line.command
        # Whoever names the MPI has said what stands behind the wrapper.
        looks = without_version(name) not in INTERPRETERS and "mpi_library" not in self._entry
        for word in arguments:
            if starts_ranks(word) or (looks and is_a_program(word)):
                raise launch_line.CannotSplit(f"{name} may be a wrapper that runs {word}")

    def _judge_launcher(self) -> Outcome:
        steps, paths = self._steps_on_the_host(), {}
        for place, step in enumerate(steps):
            if not step.is_of_the_shell:
                with examining.changed(self._node, changes_of(steps[:place])):
                    paths[step.program] = self._node.which(step.program)
        for name in (name for name, path in paths.items() if not path):
            where = "is no executable file" if "/" in name else "is not on PATH"
            return failed(causes.LAUNCHER_MISSING, f"{name} {where}")
        return passed(", ".join(filter(None, paths.values())))

    def _judge_container(self) -> Outcome:
        self._examined = examining.examine_in_container(self._context, self._line, self._subject)
        return passed("the program is checked inside the container")

    def _judge_start(self) -> Outcome:
        launcher = self._line.launcher
        refusal = reason_not_to_start(self._context, launcher, self._entry.get("queue", False))
        if refusal:
            return refusal
        is_allocated = bool(launcher) and "SLURM_JOB_ID" in self._node.env
        self._ran_in_the_job = is_allocated or launcher in QUEUEING
        self._launcher = Launcher(self._node, self._line, self._request(), self._examined.python)
        self._launch = self._launcher.start_probe()
        wanted = self._entry.get("ranks") or (self._line.ranks if launcher else 1)
        return judge_start(self._launch, self._launcher.name, wanted, self._launcher.starts_true)

    def _request(self) -> Request:
        examined, program = self._examined, self._examined.program
        mpi, runtime = self._libraries_to_drive()
        paths = {name: examined.env.get(name, "") for name in ("LD_LIBRARY_PATH", "PYTHONPATH")}
        return Request(
            seconds=self._entry.get("timeout", self._context.plan.seconds / 4),
            mpi=mpi,
            openmp=runtime,
            libraries=program.libraries,
            program=examined.name if examined.path else None,
            search_paths={name: list(filter(None, paths[name].split(":"))) for name in paths},
            files=list(program.files)[:_MAX_FILES],
            loader=program.loader,
            inputs=list(self._files.inputs()),
            folder=None if self._line.container else self._files.folder,
            folders=self._files.folders(),
        )

    def _libraries_to_drive(self) -> Tuple[Optional[str], Optional[str]]:
        """Returns the paths of MPI and of OpenMP's runtime. Raises Untrusted."""
        program, named = self._examined.program, self._entry.get("mpi_library")
        if any(finding.status == FAIL for finding in program.findings):
            return None, None
        mpi, runtime = program.mpi_library, openmp.runtime_among(program.libraries)
        if named:
            mpi = None if named == "none" else self._context.path(named)
        if not self._line.container and (mpi or runtime):
            trust.require_trusted_variables(self._examined.env, trust.LOADER)
            for path in (mpi or "", *program.libraries.values()):
                if "/" in path:  # A bare name is found through those variables.
                    trust.require_trusted(os.path.join(self._files.folder, path), "load")
        return mpi, runtime

    def _nodes(self) -> resources.ByHost:
        if any(rank.host not in self._launch.nodes for rank in self._launch.ranks):
            raise StopCheck(unknown(causes.PROBE_FAILED, "a node's description did not arrive"))
        return self._launch.nodes

    def _judge_nodes(self) -> Outcome:
        name, launcher = self._line.command[0], self._line.launcher or ""
        bare = name != self._examined.name and world.judge_bare_name(self._launch, launcher, name)
        return bare or world.judge_nodes(self._launch, self._launcher.request, self._examined.path)

    def _judge_mpi(self) -> Outcome:
        name, doubt = self._line.command[0], self._examined.program.mpi_doubt
        launcher, path = self._launcher, self._launcher.request.mpi
        if path:
            return world.judge_mpi(
                self._node, self._launch, launcher.name, path, launcher.working_pmi
            )
        if doubt and "mpi_library" not in self._entry:
            return unknown(causes.MPI_UNKNOWN, f"{name} {doubt}")
        copies = len(self._launch.ranks)
        apart = f", so its {counted(copies, 'rank')} run apart" if copies > 1 else ""
        return passed(f"{name} loads no MPI{apart}")

    def _intent(self) -> placement.Intent:
        libraries = self._examined.program.libraries
        # An interpreter loads its libraries later, and a static program has them inside.
        shows_all = self._examined.is_compiled and bool(libraries)
        return placement.Intent(
            self._line.launcher or "",
            self._entry.get("threads"),
            shows_all and not openmp.runtime_among(libraries),
            self._line.oversubscribes,
        )

    def _judge_threads(self) -> Outcome:
        return placement.judge_threads(self._launch, self._intent())

    def _judge_placement(self) -> Outcome:
        self._nodes()
        outcome = placement.judge_placement(self._launch, self._intent())
        if outcome.status == FAIL or "after" not in self._entry or not self._line.launcher:
            return outcome
        return other_allocation(self._context, len(self._launch.ranks)) or outcome

    def _judge_limits(self) -> Outcome:
        return resources.judge_limits(self._entry, self._launch, self._node.probe(probe.own_limits))
