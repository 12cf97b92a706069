"""Whether perf_event_open exists, whether this user may call it, and what stops them."""

import errno
import os
from typing import Callable, Optional

from hwcheck.engine.causes import INTERNAL_ERROR, RESOURCE_LIMIT
from hwcheck.engine.outcome import Fix, Outcome, absent, failed, passed, unknown
from hwcheck.node import Node
from hwcheck.node.pmu import perf_access, perf_event, pmus
from hwcheck.node.proc import accounts, procfs
from hwcheck.proofs import next_boot
from hwcheck.proofs.counters import causes, levels

PARANOID_FILE = "/proc/sys/kernel/perf_event_paranoid"
DENIED = (errno.EACCES, errno.EPERM)
EXHAUSTED = (errno.EMFILE, errno.ENFILE, errno.ENOMEM)
ENOUGH_FILES = 65536

_GVISOR_BUILD = "#1 SMP Sun Jan 10 15:06:54 PST 2016"


def judge_kernel(node: Node) -> Outcome:
    signs = node.exists(PARANOID_FILE) or node.names_in(pmus.FOLDER)
    if signs and not node.live:
        return passed("the kernel has perf events")
    tried = _first_try(node)
    if tried.invalid == errno.EINVAL or signs:
        return passed("the kernel has perf events")
    # Hiding /proc and /sys is what sandboxes do, so only a bare ENOSYS is the kernel's own.
    if tried.invalid == errno.ENOSYS and not _is_filtered(node) and not _is_gvisor(node):
        return absent(causes.NO_PERF_EVENTS, f"Linux {node.kernel} has no perf_event_open")
    return passed("something answers perf_event_open in the kernel's place")


def judge_access(node: Node, wanted: Optional[Callable[[], str]] = None) -> Outcome:
    """Judges whether this user may count.

    A fix names the level that `wanted` gives, so one is enough.
    """
    tried = _first_try(node)
    if tried.killed:
        return failed(
            causes.SECCOMP, "a seccomp filter kills any process that calls perf_event_open"
        )
    if not tried.mildest:
        return passed("this user may open perf events", paranoid=node.read_int(PARANOID_FILE))
    answer = errno.errorcode.get(tried.mildest, str(tried.mildest))
    reached_kernel = tried.invalid == errno.EINVAL and tried.mildest != errno.EINVAL
    if reached_kernel and tried.mildest in DENIED:
        return denial(node, "user", wanted() if wanted else None)
    if reached_kernel and tried.mildest in EXHAUSTED:
        return exhaustion(node, tried.mildest)
    if _is_gvisor(node):
        return failed(causes.SANDBOX, f"gVisor answers perf_event_open with {answer}")
    if _is_filtered(node):
        return failed(causes.SECCOMP, f"a seccomp filter answers perf_event_open with {answer}")
    return failed(
        causes.SANDBOX, f"even a software event gives {answer}, as Linux itself would not"
    )


def judge_unprivileged(node: Node) -> Outcome:
    """Judges access as an ordinary user, since root passes whatever the settings are."""
    account = accounts.nobody()
    tried = node.probe(perf_access.open_error_as, account)
    if not tried.values:
        summary = f"the try as {account.name} {tried.ending}"
        return unknown(INTERNAL_ERROR, summary, Fix(user="Check as a real user: --user NAME."))
    if tried.values[0] not in DENIED:
        return passed(f"the user {account.name} may open perf events too")
    outcome = denial(node, "user").as_warning()
    outcome.summary = f"root may count, but the user {account.name} is refused: {outcome.summary}"
    return outcome


def level_needed(event: perf_event.Event, system_wide: bool) -> str:
    if system_wide:
        return "system"
    return "user" if event.flags & perf_event.EXCLUDE_KERNEL else "kernel"


def denial(node: Node, level: str, advised: Optional[str] = None) -> Outcome:
    """Returns the outcome for EACCES or EPERM from the kernel itself, at this access level."""
    highest, ability, _ = levels.LEVELS[level]
    paranoid = node.read_int(PARANOID_FILE)
    if paranoid is not None and paranoid <= highest:
        summary = f"perf_event_paranoid={paranoid} lets users {ability}, but {_lsm(node)} does not"
        return failed(causes.LSM_DENIED, summary, paranoid=paranoid)
    setting = "(hidden here) probably" if paranoid is None else f"is {paranoid}, which"
    advised = advised or level
    enough = levels.LEVELS[advised].max_paranoid
    advice = next_boot.sysctl_advice(node, "kernel.perf_event_paranoid", enough)
    if advised != "user":  # One report can advise several levels.
        advice = f"To let users {levels.LEVELS[advised].ability}: {advice}"
    fix = Fix(
        user="Count in user mode only, with :u after each event." if level == "kernel" else "",
        admin=advice,
        ansible={levels.VARIABLE: advised},
    )
    summary = f"perf_event_paranoid {setting} does not let users {ability}"
    return failed(causes.PARANOID, summary, fix, paranoid=paranoid)


def exhaustion(node: Node, error: int) -> Outcome:
    if error != errno.EMFILE:
        fix = Fix(
            "Free memory or open files on the node.", "Look at fs.file-max and memory limits."
        )
        return failed(RESOURCE_LIMIT, f"perf_event_open gives: {os.strerror(error)}", fix)
    soft, _ = node.probe(perf_access.open_file_limits)
    fix = Fix("Raise ulimit -n in the job.", ansible={"hwcheck_access_nofile": ENOUGH_FILES})
    return failed(RESOURCE_LIMIT, f"the limit of {soft} open files leaves too few for events", fix)


def _first_try(node: Node) -> perf_access.FirstTry:
    # Without /proc there is no telling whether a filter is in place.
    return node.probe(perf_access.first_try, procfs.own_status(node, "Seccomp") != "0")


def _is_filtered(node: Node) -> bool:
    return procfs.own_status(node, "Seccomp") == "2"


def _is_gvisor(node: Node) -> bool:
    version = node.read("/proc/version") or ""
    return _GVISOR_BUILD in version or "gvisor" in version.lower()


def _lsm(node: Node) -> str:
    label = node.read("/proc/self/attr/current") or ""
    if node.read("/sys/fs/selinux/enforce") == "1" or label.count(":") >= 2:
        return f"SELinux ({label or 'enforcing'})"
    return f"AppArmor's profile {label}" if label.endswith("(enforce)") else "a security module"
