"""Carries out `hwcheck run`: chooses the sets, runs each, and merges the results."""

import os
import sys
from contextlib import ExitStack, closing
from functools import partial
from typing import List

from hwcheck import areas, secrets, spec
from hwcheck.campaign import causes, figures, labels
from hwcheck.campaign.audit import disturbances, launches, rendering
from hwcheck.campaign.audit.auditing import Audit, Expectations
from hwcheck.campaign.audit.merge import BASELINE
from hwcheck.campaign.run import folder, launch_words, launchers, merged, preflight
from hwcheck.campaign.run.launch_rotation import LaunchRotation
from hwcheck.campaign.run.rank_entry import Request, Split
from hwcheck.campaign.run.ranks import Ranks
from hwcheck.campaign.run.recorder import RunRequest, Step
from hwcheck.campaign.run.rotation import Rotation, recent
from hwcheck.campaign.run.settings import REFUSED, Console, Files, Settings
from hwcheck.engine import as_root
from hwcheck.model import PASS
from hwcheck.node import LiveNode
from hwcheck.node.measure import run
from hwcheck.report.page import Page, Style
from hwcheck.text import counted, listed


def measure(settings: Settings, console: Console, files: Files) -> int:
    """Returns the exit status: the command's, or REFUSED if the result cannot be trusted."""
    node = LiveNode()
    secrets.known().hide_words([*settings.launcher, *settings.argv])
    preflight.refuse_misuse(node, settings)
    words = launch_words.find(node, settings)
    figures.check(settings.figure)
    files.check(settings.output)
    argv = [*words.launcher, *words.program] if words else settings.argv
    preflight.vet_command(node, argv)
    path = spec.locate(settings.spec)
    chosen = as_root.load_spec(areas.ALL, path) if path else spec.Spec({})
    tables = preflight.tables_for(node, chosen)
    secrets.known().learn_spec(tables)
    named, own = labels.parse(settings.label), [sys.argv[0], *filter(None, [path])]
    configuration = folder.Configuration(settings.results, named)
    with ExitStack() as stack:
        if words:
            warnings = preflight.check_launches(node, tables, settings, console)
            configuration.create()
            request = _for_the_ranks(node, settings, configuration, chosen, own)
            ranks = stack.enter_context(closing(Ranks(node, words, request, console)))
            ranks.install(configuration)
            proof = ranks.try_out()
            proof = proof._replace(warnings=warnings)
        else:
            method, proof = preflight.prove(node, settings, tables, configuration.records, console)
            stack.callback(method.close)
        stdin = preflight.stdin_for_runs(settings, proof.sets, console)
        may_launch = settings.allow_launcher or proof.source == "craypat"
        spot = None if may_launch else partial(launchers.seen_in, launchers.rank_in(node.env))
        launch = run.Launch(argv, node.env, settings.copies, stdin, spot)
        asked = RunRequest(launch, named, proof, not settings.quiet, own)
        rotation = (
            LaunchRotation(node, configuration, asked, ranks)
            if words
            else Rotation(node, configuration, asked, method)
        )
        configuration.create()
        files.check(settings.output)
        run.allow_many_files()
        run.ignore_warnings()
        status = (
            _run_one_set(rotation, settings, console)
            if settings.set_name
            else _rotate(rotation, settings, console, files)
        )
        return 128 + rotation.ending if rotation.ending else status


def _for_the_ranks(
    node: LiveNode,
    settings: Settings,
    configuration: folder.Configuration,
    chosen: spec.Spec,
    own_files: List[str],
) -> Request:
    """Returns the request for a trial. A rotation's folder is locked from here on."""
    if not settings.set_name:
        configuration.lock()
    earlier = [] if settings.set_name else configuration.records()
    done = disturbances.done(earlier)
    splits = {repr(r.rotation): Split(r.rotation, r.anchors) for r in earlier if r.repeat}
    return Request(
        launch="",
        answers="",
        # The command's words may hold secrets, and stay out of files.
        settings=dict(settings._replace(argv=[], launcher=[], figure=[])._asdict()),
        labels=labels.parse(settings.label),
        spec=chosen.content,
        own_files=list(map(os.path.abspath, own_files)),
        variables=list(node.env),
        working_folder=node.working_folder() or "/",
        splits=list(splits.values()),
        recent=[os.path.abspath(record.folder) for record in recent(done)],
        after_cut=configuration.has_run_since(done),
        proofs={},
    )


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
    is_a_rank = record.ranks > 1 and not record.launcher
    alone = record._replace(rank=0, ranks=1, scheduling=None) if is_a_rank else record
    (own,) = launches.measurements([alone])
    if is_a_rank:  # Another rank may print the figures.
        own.noticed = [each for each in own.noticed if each.id != causes.FIGURE.id]
    audit = Audit([own])
    if not audit.trusted or (audit.headline[0] != PASS and record.rank == 0):
        page = Page(Style())
        rendering.add_causes(page, audit)
        console.tell(str(page))
    return 0 if audit.trusted else REFUSED


def _rotate(rotation: Rotation, settings: Settings, console: Console, files: Files) -> int:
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
    stated, configuration = Expectations(tolerance=settings.tolerance), rotation.configuration
    own = merged.renew(configuration, stated)
    if not status:
        console.tell(rendering.render(own, "text", Style(verbose=settings.verbose)))
    paths = merged.write(configuration, stated, settings.output, files)
    console.complain(f"merged into {listed(paths)}")
    return status or (0 if own.trusted else REFUSED)


def _duration(seconds: float) -> str:
    return f"{seconds:.0f} s" if seconds < 120 else f"{seconds / 60:.0f} min"
