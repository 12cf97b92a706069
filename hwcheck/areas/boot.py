"""The area `boot`: whether the kernel's settings will be the same after the next boot.

A finding here is never worse than a warning, since the node works until then.
"""

import re
from functools import partial
from typing import Any, Dict, Iterator, List, NamedTuple, Optional, Sequence

from hwcheck.engine.area import Area
from hwcheck.engine.context import Check, Context
from hwcheck.engine.outcome import Cause, Fix, Outcome, passed, warned
from hwcheck.model import Finding
from hwcheck.node import Node
from hwcheck.node.boot import sequence, writes
from hwcheck.node.boot.writes import BootFiles, Write
from hwcheck.spec.fields import Flag, Integer, OneOf, Table, Text

FILES = Check("boot.files", "The files that set the kernel up at boot can be read")
LASTS = Check("boot.lasts", "The next boot will not undo a setting")

UNDONE = Cause(
    "undone-at-boot",
    "the next boot will undo a setting",
    "Several files can set one thing at boot, and the last one wins: the drop-ins of sysctl.d and "
    "tmpfiles.d, rc.local, and tuned's profiles. tuned also applies /etc/sysctl.conf after all "
    "others. A campaign that spans a reboot then loses its counters, or its runs differ.",
    Fix(user="Check again after a reboot, and tell the admin."),
)
UNREADABLE = Cause(
    "boot-file-unreadable",
    "this user may not read a file that is applied at boot",
    "It may or may not undo a setting. The playbooks then look again as root.",
    Fix(user="Ask the admin.", admin="Run `hwcheck --only boot` as root."),
)

_CPUS = "/sys/devices/system/cpu"
_OPEN_FOR_A_JOB = "/run/hwcheck-job-access"
_GOVERNORS = f"{_CPUS}/cpufreq/policy0/scaling_available_governors"


class Setting(NamedTuple):
    """`key` is its name in the spec. The paths that match `pattern` are other names of `path`."""

    key: str
    path: str
    is_switch: bool = False
    pattern: str = ""

    def shown(self, path: str, value: str) -> str:
        if not self.is_switch:
            return value
        return "on" if (value != "0") != (path == writes.NO_TURBO) else "off"


PARANOID = Setting("perf_event_paranoid", "/proc/sys/kernel/perf_event_paranoid")
SETTINGS = (
    PARANOID,
    Setting("nmi_watchdog", "/proc/sys/kernel/nmi_watchdog", True),
    Setting("perf_user_access", "/proc/sys/kernel/perf_user_access", True),
    Setting("governor", writes.GOVERNOR, False, rf"{_CPUS}/.*/scaling_governor"),
    Setting("turbo", writes.BOOST, True, rf"{writes.NO_TURBO}|{_CPUS}/.*/boost"),
    Setting("hugepages", writes.HUGEPAGES),
    Setting("numa_balancing", "/proc/sys/kernel/numa_balancing", True),
)


def check(context: Context) -> Iterator[Finding]:
    node = context.node
    # Elsewhere /proc and /sys are the host's, and these files do not bear on them.
    booted = not context.plan.image and _is_booted(node)
    if not (booted or context.required):
        return
    files = BootFiles(node)
    found = list(sequence.at_boot(files, booted))
    scripts = [write for write in found if write.file in sequence.SCRIPTS]
    if context.required:
        yield context.attempt(FILES, partial(_judge_files, files))
    for setting in SETTINGS:
        now = _present_value(node, setting) if booted else None
        is_asked = setting.key in context.table and not (booted and now is None)
        orders = (found, scripts) if is_asked else (found,)
        lasts = list(filter(None, (_last_write(node, setting, each, booted) for each in orders)))
        is_lent = setting is PARANOID and node.exists(_OPEN_FOR_A_JOB)  # It is not meant to last.
        if is_asked or (now and lasts and not files.unreadable and not is_lent):
            judge = partial(_judge, setting, context.table, now, lasts, files)
            yield context.attempt(LASTS, judge, setting.key)


def _is_booted(node: Node) -> bool:
    return node.is_dir("/run/systemd/system") and not node.exists("/run/systemd/container")


def _judge_files(files: BootFiles) -> Outcome:
    if files.unreadable:
        return warned(UNREADABLE, f"{', '.join(files.unreadable)} cannot be read")
    return passed("the files that are applied at boot were read")


def _present_value(node: Node, setting: Setting) -> Optional[str]:
    paths = [writes.NO_TURBO, writes.BOOST] if setting.key == "turbo" else [setting.path]
    for path in paths:
        text = node.read(path.replace("*", "0"))
        if text:
            return setting.shown(path, text.rpartition("[")[2].partition("]")[0])
    return None


def _last_write(node: Node, setting: Setting, found: List[Write], booted: bool) -> Optional[Write]:
    """Returns the write that stands, with its value as the setting shows it."""
    for write in reversed(found):
        if write.path != setting.path and not re.fullmatch(setting.pattern, write.path):
            continue
        if booted and not node.exists(write.path) and not node.glob(write.path):
            continue  # Such as Intel's switch for turbo, on an EPYC.
        choices: Sequence[str] = [each.strip() for each in write.value.split("|")]
        offered = node.read(_GOVERNORS) if booted and setting.key == "governor" else None
        choices = [each for each in choices if not offered or each in offered.split()]
        if choices:
            return write._replace(value=setting.shown(write.path, choices[0]))
    return None


def _judge(
    setting: Setting,
    table: Dict[str, Any],
    now: Optional[str],
    lasts: List[Write],
    files: BootFiles,
) -> Outcome:
    """Any of `lasts` may be the write that stands."""
    wanted = table.get(setting.key, now)
    wanted = ("on" if wanted else "off") if isinstance(wanted, bool) else str(wanted)
    if files.unreadable:
        return warned(UNREADABLE, f"{setting.key} after the next boot is not known")
    if not lasts:
        fix = Fix(admin=f"Run setup.yml, or have a file set {setting.path} at boot.")
        return warned(UNDONE, f"no file sets {setting.key} to {wanted} at boot", fix)
    may_open = setting is PARANOID and not table.get("exactly")
    undoing = [
        write
        for write in lasts
        if write.value != wanted and not (may_open and _is_below(write.value, wanted))
    ]
    last = (undoing or lasts)[0]
    source = "the kernel's command line" if last.file == sequence.COMMAND_LINE else last.file
    if last.by and last.by not in last.file:
        source += f", which {last.by} applies,"
    summary = f"{source} sets {setting.key} to {last.value} at boot"
    if not undoing:
        return passed(summary, file=last.file)
    advice = f"Take the setting out of {last.file}, or make it {wanted} there."
    if "hwcheck" in last.file:
        advice = f"setup.yml writes {last.file}. Ask for {wanted} in the inventory, and run it."
    elif last.by == "ondemand.service":
        advice = "Run `systemctl disable ondemand.service`."
    elif last.file == sequence.COMMAND_LINE or last.file.startswith(("/usr/", "/lib/")):
        advice = f"Run setup.yml, or set it to {wanted} in a later file or a tuned profile in /etc."
    return warned(UNDONE, f"{summary}, not {wanted}", Fix(admin=advice), file=last.file)


def _is_below(one: str, other: str) -> bool:
    numbers = all(re.fullmatch(r"-?[0-9]{1,9}", each) for each in (one, other))
    return numbers and int(one) < int(other)


AREA = Area(
    "boot",
    check,
    Table(
        {
            "perf_event_paranoid": Integer("A boot must leave it at this or below", -1, 4),
            "exactly": Flag("A lower perf_event_paranoid is a fault too"),
            "nmi_watchdog": Flag("A boot must leave the NMI watchdog on, or off"),
            "perf_user_access": Flag("A boot must let Arm's counters be read directly, or not"),
            "governor": Text("A boot must set this frequency governor"),
            "turbo": Flag("A boot must leave turbo on, or off"),
            "hugepages": OneOf(
                ("always", "madvise", "never"), "A boot must set this mode of huge pages"
            ),
            "numa_balancing": Flag("A boot must leave NUMA balancing on, or off"),
        },
        "The kernel's settings after the next boot. Any that is left out must stay as it is now",
    ),
    runs_code=False,
)
