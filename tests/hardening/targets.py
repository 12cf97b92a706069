"""Every parser of ours, with the code that uses its result, its seeds and its own error.

Those of reports, remote calls and hooks are fuzzed beside their own tests.
"""

import io
import json
import os
from contextlib import suppress
from pathlib import Path

from ansible.errors import AnsibleActionFail

from hwcheck import areas, nodeset, spec, textfile
from hwcheck.areas import sysstat
from hwcheck.areas.cms import siteconf
from hwcheck.areas.craypat import groups
from hwcheck.areas.files import hpl, kinds, openfoam
from hwcheck.areas.pcp import fetching
from hwcheck.areas.perf import tool
from hwcheck.areas.performance import arrays
from hwcheck.campaign import figures, labels
from hwcheck.campaign.audit import inputs, rendering
from hwcheck.campaign.audit.auditing import Audit
from hwcheck.campaign.audit.trends import Trend
from hwcheck.campaign.plan import event_lists, exports, planning
from hwcheck.campaign.plan.perfctr import PerfctrSource
from hwcheck.drafts import from_job, knowledge, page
from hwcheck.engine import as_root
from hwcheck.engine.context import Plan
from hwcheck.engine.job import complaints
from hwcheck.engine.job.modules import messages
from hwcheck.engine.job.modules.requests import Requests
from hwcheck.engine.outcome import StopCheck
from hwcheck.engine.runner import Request
from hwcheck.errors import InputError
from hwcheck.model import Report
from hwcheck.node import LiveNode, SavedNode, cpulist
from hwcheck.node.boot.sequence import at_boot
from hwcheck.node.boot.writes import BootFiles
from hwcheck.node.files import elf
from hwcheck.node.performance import layout, limits
from hwcheck.node.pmu import event_names, loop_program, pmus
from hwcheck.node.proc import interpreter, job_script, programs
from hwcheck.node.snapshot import Snapshot
from hwcheck.node.system import cmdline, facts, load, machine, numastat
from hwcheck.proofs import pmdumptext_config
from hwcheck.proofs.craypat import variables
from hwcheck.proofs.metrics import formula
from hwcheck.proofs.perfctr import gathered, transcript
from hwcheck.proofs.python import versions
from hwcheck.report import formats
from hwcheck.report.page import Style
from hwcheck.secrets import Secrets
from hwcheck.shell import shell_text
from hwcheck.shell.sole_launcher import launcher_in
from hwcheck.spec import toml
from plugins.action import hwcheck_kernel_inputs
from plugins.module_utils import hwcheck_apt, hwcheck_ledger, hwcheck_rpm, hwcheck_survey
from plugins.module_utils.hwcheck_system import Refusal
from tests.hardening import samples
from tests.hardening.fuzzing import Target
from tests.support import check_area, write_tree

KIB = 1024
# The most that the kernel lets one word of a command line hold, and that we keep of a step.
WORD, STEP_OUTPUT = 128 * KIB, 16 * KIB


def _file(text, name="input"):
    """In the current folder, which the test provides."""
    return str(write_tree(".", {name: text.encode()}) / name)


def _spec(text):
    tables = spec.load(_file(text), areas.ALL).for_node("nid001.site", "AMD EPYC 7742")
    Secrets(tables, {})


def _shell(text):
    for csh in (False, True):
        for statement in shell_text.statements(text, csh):
            list(shell_text.substitutions(statement.text))
        Requests(text, {"A": "b"}, csh)


def _job_script(text):
    """What is drafted must be a valid spec."""
    drafted = page.render(from_job.draft(textfile.decode(text.encode()), "job.sh"))
    try:
        spec.validate(toml.parse(drafted), areas.ALL)
    except InputError as error:
        raise AssertionError(str(error)) from None


def _events(text):
    names = event_lists.split_names([text])
    event_lists.validate(event_lists.source_for(names), names)


def _elf(text):
    """Sixteen-bit words, in decimal, so that the fuzzer's numbers land in the headers."""
    numbers = (int(word[:9]) if word.isdecimal() else 0xFFFF for word in text.split())
    elf.Elf(io.BytesIO(b"".join((number & 0xFFFF).to_bytes(2, "little") for number in numbers)))


def _elf_samples():
    plain = loop_program.executable("x86_64", loop_program.TURNS_UNIT).ljust(192, b"\0")
    sectioned = bytearray(plain + b"\1".ljust(32, b"\0") + b"\x10".ljust(32, b"\0"))
    sectioned[40], sectioned[58], sectioned[60] = 192, 64, 1
    words = (memoryview(bytes(data)).cast("H") for data in (plain, sectioned))
    return [" ".join(map(str, each)) for each in words]


def _module_output(text):
    return messages.complaint(text), messages.listing(text), messages.ways_to_load(text)


def _shell_errors(text):
    said = complaints.own_words(text, "true")
    complaints.first_error(said)
    complaints.diagnose("true", said, False, False)
    complaints.unset_variable("true", said, False)


def _shell_records(text):
    records = job_script.ShellTranscript()
    data = text.replace("END", records.marker).encode()
    records.add_output(data)
    records.add_records(data)
    records.steps()


def _hpl(text):
    problem = hpl.Problem(text.encode())
    hpl.judge_form("x", problem)
    hpl.judge_ranks("x", problem, 8)
    hpl.judge_share("x", problem, 8, 50)
    hpl.judge_fit("x", problem, 2**30, 2)


def _no_crash(findings):
    crashed = [each.summary for each in findings if each.cause == "internal-error"]
    assert not crashed, crashed[0]


def _perfctr(text):
    wanted = spec.Spec({"perfctr": {"sets": {"A": ["K7_CYCLES"], "B": ["0x004100C0@1"]}}})
    report = gathered.check_gathered(areas.ALL, Request(wanted), _file(text))
    _no_crash(report.checks)
    formats.render(Report([report]), "text")
    _event_list("", transcript.parse(textfile.decode(text.encode())))


def _event_list(text, sections=None):
    source = PerfctrSource(sections or transcript.parse(samples.PERFCTR[0]), text)
    made = planning.make(source, ["K7_CYCLES", "K7_RETIRED_OPS", "0x4100C0"])
    exports.render(made, "json")


def _results(text, name="input"):
    runs, _ = inputs.read([os.path.dirname(_file(text, name)) or name], {})
    audit = Audit(runs)
    for form in ("text", "csv"):
        rendering.render(audit, form, Style(verbose=True))
    json.dumps(audit.to_json(), allow_nan=False)


def _papi_ranks(text):
    _file(samples.PAPI_REGIONS[0], "papi/rank_000000.json")
    _results(text, "papi/rank_000001.json")


def _noted_figures(text):
    _file(samples.RECORDS[0], "noted/record.json")
    _results(text, f"noted/{figures.FILE}")


def _campaign(text):
    _file('{"format": "hwcheck-campaign", "schema": 1}', "campaign/campaign.json")
    _file(samples.RECORDS[0].replace('"rank": 0', '"rank": 1'), "campaign/a/A.2/record.json")
    _file(text, "campaign/a/A.1/record.json")
    audit = Audit(inputs.read(["campaign"], {})[0])
    for form in ("text", "csv", "json", "html"):
        rendering.render(audit, form, Style(verbose=True))


class _Tree(SavedNode):
    """A saved tree in memory, which spares a file for each try."""

    def __init__(self, text):
        sections = (part.partition("\n") for part in f"\n{text}".split("\n@")[1:])
        self._files = {path: body for path, _, body in sections if path[:1] == "/"}
        super().__init__("/")

    def read_bytes(self, path, limit=None):
        if path not in self._files:
            raise FileNotFoundError(2, "No such file or directory")
        return self._files[path].encode()[:limit]

    def names_in(self, folder):
        inside = (path[len(folder) + 1 :] for path in self._files if path.startswith(folder + "/"))
        return sorted({path.partition("/")[0][:255] for path in inside} - {""})

    def exists(self, path):
        return path in self._files or bool(self.names_in(path.removesuffix("/.")))

    def locate(self, path):
        raise FileNotFoundError(2, "No such file or directory")


def _tree(text):
    node, found = _Tree(text), {}
    json.dumps([facts.gather(node, None), machine.gather(node)])
    names = areas.ALL.with_needed(["counters", "energy", "uncore", "system"])
    for name in names:
        _no_crash(list(check_area(node, Plan({}, names, names), name, found)))
    numastat.read(node)
    load.glance(node)
    node.allowed_cpus = lambda: facts.online_cpus(node)
    with suppress(StopCheck):
        arrays.plan(node, layout.read(node).cores)
    limits.cpu_quota(node)
    for pmu in pmus.listed(node):
        for event in pmu.event_names():
            try:
                pmu.encode([(event, None)])
            except pmus.CannotEncode:
                continue


def _saving(text):
    Snapshot(_Tree(f"@/proc/cpuinfo\n{text}"))


def _site_settings(text):
    write_tree(".", dict.fromkeys(["etc/sysctl.d/a.conf", "etc/security/limits.conf"], text))
    return hwcheck_survey.site_paranoid(str(Path.cwd())), hwcheck_survey.site_limits(".")


def _boot_files(text):
    names = "sysctl.conf tmpfiles.d/a.conf rc.local sysfs.conf tuned/a/tuned.conf"
    files = {f"etc/{name}": text for name in [*names.split(), "tuned/tuned-main.conf"]}
    for unit in ("tuned", "sysfsutils"):
        files[f"etc/systemd/system/a.wants/{unit}.service"] = ""
    write_tree(".", {**files, "etc/tuned/active_profile": "a"}).joinpath("etc/rc.local").chmod(
        0o755
    )
    return list(at_boot(BootFiles(SavedNode("."))))


def _relations(text):
    readers = hwcheck_rpm.rich_dependency_names, hwcheck_rpm.dnf_additions, hwcheck_rpm.solvables
    return [read(text) for read in (hwcheck_apt.parse_relations, *readers)]


def _undo_record(text):
    _file(text, "undo/record.json")
    hwcheck_ledger.Ledger(str(Path.cwd()))


def _answers(text):
    return interpreter.PythonReply(programs.Completed(0, text)).loaded


def _formula(text):
    parsed = formula.parse(text)
    parsed.value(dict.fromkeys(parsed.events, 1))


def _requirement(text):
    _, wanted = versions.requirement(text)
    return (
        wanted and versions.satisfies("1.2rc1", wanted) and versions.python_satisfies("3", wanted)
    )


TARGETS = {
    "spec": Target(_spec, samples.SPECS, InputError, spec.MAX_FILE_BYTES),
    "node set": Target(
        lambda text: nodeset.contains(text, "r01n012"),
        ["nid[001-512,600],login*", "r[01-9]n[001-128]"],
        ValueError,
        spec.MAX_FILE_BYTES,
    ),
    "shell text": Target(_shell, samples.SCRIPTS, largest=spec.MAX_FILE_BYTES),
    "shell text for root": Target(
        lambda text: as_root.vet_text([text], {"PATH": "/usr/bin", "HOME": "/"}),
        samples.SCRIPTS,
        InputError,
        spec.MAX_FILE_BYTES,
    ),
    "job script": Target(_job_script, samples.SCRIPTS, InputError, knowledge.MAX_SCRIPT_BYTES),
    "launchers": Target(
        lambda text: launcher_in(LiveNode(), ["sh", "-c", text.replace("\0", "")]),
        ["A=1 nice -n 5 sh 'x' # y\nif true; then time ./a | b \\\n c; fi"],
        largest=WORD,
    ),
    "secrets": Target(
        lambda text: Secrets({}, {"A_TOKEN": "abcdefgh"}).hide(text),
        ["A_KEY='abcd' --password x https://u:p@h/ Authorization: Bearer abc abcd..."],
        largest=spec.MAX_FILE_BYTES,
    ),
    "event name": Target(event_names.parse, samples.EVENTS, ValueError),
    "events": Target(_events, [",".join(samples.EVENTS), "PAPI_TOT_INS a::B"], InputError, WORD),
    "cpu list": Target(cpulist.parse, ["0-3,8,10-127"], ValueError),
    "labels": Target(lambda text: labels.parse([text]), ["cores=128,a.b=c"], InputError, WORD),
    "trend": Target(Trend, ["a per b falls with c", "a is lowest at c=1.5"], ValueError, WORD),
    "requirement": Target(_requirement, ["a.b>=1.5rc1,!=1.6.*,~=1.2"], ValueError, 256 * KIB),
    "python's answers": Target(_answers, ["hwcheck-says loaded:os x2f61 x\nnoise"]),
    "elf": Target(_elf, _elf_samples(), ValueError),
    "file kinds": Target(
        lambda text: kinds.judge_kind("x", text.encode()[: kinds.HEAD], "tpr"),
        ["<?xml v?><!-- a --><html>", "PK\3\4", "\0\0\0\x10\0\0\0\x0eVERSION"],
        largest=kinds.HEAD,
    ),
    "module output": Target(_module_output, samples.MODULE_OUTPUT),
    "shell errors": Target(_shell_errors, samples.SHELL_ERRORS, largest=STEP_OUTPUT),
    "shell records": Target(_shell_records, ["\nhwcheck_step 0 eu\nA=1\0B=\0\nEND\n" * 2]),
    "perf output": Target(tool.counts_in, samples.PERF_LINES),
    "pminfo": Target(fetching.metrics_in, samples.PMINFO),
    "pcp config": Target(lambda text: pmdumptext_config.Config(text.encode()), samples.PCP_CONFIGS),
    "sadf": Target(sysstat.last_sample_in, samples.SADF),
    "hpl": Target(_hpl, samples.HPL, ValueError, hpl.MAX_BYTES),
    "openfoam": Target(
        lambda text: openfoam.judge_ranks("x", openfoam.Decomposition(text), 8),
        samples.OPENFOAM,
        ValueError,
    ),
    "cms xml": Target(
        lambda text: siteconf.SiteConfig(text.encode()), samples.SITECONF, ValueError
    ),
    "craypat groups": Target(groups.definitions, samples.CRAYPAT_GROUPS),
    "craypat manual": Target(variables.names_in_page, samples.ROFF),
    "perfctr output": Target(_perfctr, samples.PERFCTR, InputError),
    "event list": Target(_event_list, [samples.EVENT_LIST], InputError),
    "perf stat": Target(_results, samples.PERF_STAT, InputError),
    "perf csv": Target(_results, samples.PERF_CSV, InputError),
    "perf json": Target(_results, samples.PERF_JSON, InputError),
    "perfex counts": Target(_results, samples.PERFEX_COUNTS, InputError),
    "numastat": Target(_results, samples.NUMASTAT_TABLES, InputError),
    "pat_report": Target(_results, samples.PAT_REPORTS, InputError),
    "pmdumptext": Target(_results, samples.PMDUMPTEXT, InputError),
    "likwid": Target(_results, samples.LIKWID, InputError),
    "papi regions": Target(_papi_ranks, samples.PAPI_REGIONS, InputError),
    "formula": Target(
        _formula, ["64 * (a.b:c + cpu/event=0x1,umask=2/u) / (-1.5e3 - L1-x)"], ValueError, WORD
    ),
    "figure": Target(figures.parse, ["a.b:last=^T: +([0-9.]+)(?:s|ms)$"], ValueError, 4 * KIB),
    "noted figures": Target(_noted_figures, [samples.NOTED_FIGURES], InputError),
    "campaign": Target(_campaign, samples.RECORDS, InputError),
    "proc and sys": Target(_tree, samples.TREES, InputError, 64 * KIB),
    "kernel command line": Target(
        cmdline.filtered, ['ro a.b=1 c="d e" idle=poll -- f'], (), 4 * KIB
    ),
    "cpuinfo to save": Target(_saving, ["Serial\t: 12ab\nidentification = 1, m = 2"], (), 4 * KIB),
    "os-release": Target(hwcheck_survey.parse_os_release, samples.OS_RELEASE, largest=64 * KIB),
    "sysctl and limits": Target(_site_settings, samples.SYSCTL_AND_LIMITS, largest=64 * KIB),
    "boot files": Target(_boot_files, samples.BOOT_FILES, largest=16 * KIB),
    "package relations": Target(_relations, samples.RELATIONS, largest=64 * KIB),
    "undo record": Target(_undo_record, samples.UNDO_RECORDS, Refusal),
    "kernel config": Target(
        lambda text: hwcheck_kernel_inputs.parse_config(text, "x"),
        samples.KERNEL_CONFIGS,
        AnsibleActionFail,
    ),
}
