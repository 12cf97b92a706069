"""Carries out `hwcheck run`: chooses the sets, runs each, and merges the results."""

import os
import signal
import sys
from functools import partial

from hwcheck import areas, optional, secrets, spec
from hwcheck.campaign import causes, figures, labels, records
from hwcheck.campaign.audit import disturbances, launches, rendering
from hwcheck.campaign.audit.auditing import Audit, Expectations
from hwcheck.campaign.audit.merge import BASELINE
from hwcheck.campaign.run import folder, launchers, preflight
from hwcheck.campaign.run.rotation import Rotation, RunRequest, Step
from hwcheck.campaign.run.settings import Console, Settings
from hwcheck.engine import as_root
from hwcheck.errors import InputError
from hwcheck.model import PASS
from hwcheck.node import LiveNode
from hwcheck.node.files import trust
from hwcheck.node.measure import run
from hwcheck.node.proc import programs
from hwcheck.node.system import facts, identity
from hwcheck.report.page import Page, Style
from hwcheck.text import counted, listed

REFUSED, CANNOT_EXECUTE, NOT_FOUND = 125, 126, 127
_MAX_MERGES = 10


def measure(settings: Settings, console: Console) -> int:
    """Returns the exit status: the command's, or REFUSED if the result cannot be trusted."""
    node, argv = LiveNode(), settings.argv
    secrets.known().hide_words(argv)
    preflight.refuse_misuse(node, settings)
    figures.check(settings.figure)
    console.check_outputs(settings.output)
    if not node.which(argv[0]):
        exists = any(map(node.exists, programs.candidates(argv[0], node.env)))
        console.complain(f"{argv[0]}: {'cannot be executed' if exists else 'not found'}")
        return CANNOT_EXECUTE if exists else NOT_FOUND
    if trust.is_root():
        trust.require_trusted_variables(node.env, trust.LOADER)
        as_root.vet_command(argv, node.env)
    path = spec.locate(settings.spec)
    names = identity.names(node)
    tables = (
        as_root.load_spec(areas.ALL, path).for_node(names, facts.cpu_model(node)) if path else {}
    )
    secrets.known().learn_spec(tables)
    named = labels.parse(settings.label)
    configuration = folder.Configuration(settings.results, named)
    method, proof = preflight.prove(node, settings, tables, configuration.records, console)
    try:
        stdin = preflight.stdin_for_runs(settings, proof.sets, console)
        may_launch = settings.allow_launcher or proof.source == "craypat"
        spot = None if may_launch else partial(launchers.seen_in, launchers.rank_in(node.env))
        launch = run.Launch(argv, node.env, settings.copies, stdin, spot)
        own = [sys.argv[0], *filter(None, [path])]
        request = RunRequest(launch, named, proof, not settings.quiet, own)
        rotation = Rotation(node, configuration, request, method)
        configuration.create()
        console.check_outputs(settings.output)
        run.allow_many_files()
        # A scheduler sends these to the whole job. Between two runs they are for nobody.
        for number in (signal.SIGUSR1, signal.SIGUSR2):
            if signal.getsignal(number) == signal.SIG_DFL:
                signal.signal(number, lambda *_: None)
        status = (
            _run_one_set(rotation, settings, console)
            if settings.set_name
            else _rotate(rotation, settings, console)
        )
        return 128 + rotation.ending if rotation.ending else status
    finally:
        method.close()


def _run_one_set(rotation: Rotation, settings: Settings, console: Console) -> int:
    ((label, events),) = rotation.request.proof.sets.items()
    record, changes = rotation.perform_as_prefix(Step(label, events, 0))
    figures.keep(record.folder, settings.figure)
    rotation.configuration.remove_merged()
    if record.status:
        return record.status
    if changes:
        console.complain(
            f"warning, unlike-runs: this run differs from the last in {rotation.configuration.path}"
            f" in {listed(changes, 5)}. They will not be averaged; give each a --label of its own"
        )
    # Audited alone: the other ranks may still be running, and are no foreign load on its CPUs.
    alone = record._replace(rank=0, ranks=1, scheduling=None) if record.ranks > 1 else record
    (own,) = launches.measurements([alone])
    if record.ranks > 1:  # Another rank may print the figures.
        own.noticed = [each for each in own.noticed if each.id != causes.FIGURE.id]
    audit = Audit([own])
    if not audit.trusted or (audit.headline[0] != PASS and record.rank == 0):
        page = Page(Style())
        rendering.add_causes(page, audit)
        console.tell(str(page))
    return 0 if audit.trusted else REFUSED


def _rotate(rotation: Rotation, settings: Settings, console: Console) -> int:
    rotation.configuration.lock()
    steps, earlier = rotation.steps(settings.repeat, settings.baseline), rotation.resume()
    for record in earlier:
        figures.keep(record.folder, settings.figure)
    finished = {(record.set, record.repeat) for record in earlier}
    left = [step for step in steps if (step.label, step.repeat) not in finished]
    if len(left) < len(steps):
        done = len(steps) - len(left)
        console.complain(
            f"{done} of {counted(len(steps), 'run')} are already in {rotation.configuration.path}"
        )
    if any(not record.identity for record in earlier):
        hosts = listed(sorted({record.host for record in earlier if not record.identity}))
        console.complain(f"release 0.1 made runs there, on {hosts}, and did not record their input")
    for number in range(1, settings.warmup + 1) if left else ():
        console.complain(f"warm-up {number} of {settings.warmup}")
        record = rotation.warm_up()
        if record.status:
            console.complain(f"the command exited with status {record.status}; see {record.folder}")
        if record.status or rotation.ending:
            return record.status
    spent, status = 0.0, 0
    for number, step in enumerate(left):
        outlook = f"; about {_duration(spent / number * len(left[number:]))} left" if number else ""
        events = listed(step.events, 4) or "energy"
        what = BASELINE if step.label == BASELINE else f"set {step.label} ({events})"
        console.complain(
            f"run {len(steps) - len(left) + number + 1} of {len(steps)}: {what}{outlook}"
        )
        record = rotation.perform(step)
        figures.keep(record.folder, settings.figure)
        rotation.configuration.remove_merged()
        spent, status = spent + record.seconds, record.status
        if status:
            console.complain(f"the command exited with status {status}; see {record.folder}")
        # One that was only suspended is redone next time, but the job goes on.
        was_suspended = record.signals == ["SIGCONT"] and not status
        if rotation.ending or not (disturbances.is_done(record) or was_suspended):
            break
    is_trusted = _merge(rotation, settings, console, show=not status)
    return status or (0 if is_trusted else REFUSED)


def _duration(seconds: float) -> str:
    return f"{seconds:.0f} s" if seconds < 120 else f"{seconds / 60:.0f} min"


def _merge(rotation: Rotation, settings: Settings, console: Console, show: bool) -> bool:
    """Writes the whole campaign's result, and returns whether this configuration's is trusted."""
    campaign, stated = rotation.configuration.campaign, Expectations(tolerance=settings.tolerance)
    own = Audit(launches.measurements(rotation.configuration.records()), stated)
    if show:
        console.tell(rendering.render(own, "text", Style()))
    names = folder.MERGED if optional.load(rendering.HTML_MODULE) else folder.MERGED[:2]
    outputs = [(os.path.join(campaign, name), name.partition(".")[2]) for name in names]
    rotation.configuration.remove_merged(folder.MERGED[len(names) :])
    merged = None
    # Another configuration may have finished meanwhile, and we may have replaced its fuller result.
    for _ in range(_MAX_MERGES):
        paths = records.paths_in(campaign)
        if paths == merged:
            break
        whole, merged = Audit(launches.measurements(map(records.load, paths)), stated), paths
        try:
            console.save(whole, outputs)
        except InputError:
            rotation.configuration.remove_merged()
            raise
    console.save(whole, settings.output)
    console.complain(f"merged into {listed([path for path, _ in outputs])}")
    return own.trusted
