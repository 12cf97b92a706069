import json
import os
import pty
import signal
import subprocess
import sys

import jsonschema
import pytest

from hwcheck import __version__
from tests.support import CHECKOUT, Checked, hwcheck, is_running

CHECK = [sys.executable, "-m", "hwcheck", "--only", "counters"]


@pytest.mark.parametrize(
    "args, message",
    [
        (["--thorogh"], "unknown option '--thorogh'; did you mean '--thorough'?"),
        (["explian"], "unknown command 'explian'; did you mean 'explain'?"),
        (["--only", "counters,conters"], "unknown area 'conters'; did you mean 'counters'?"),
        (["--only="], "--only needs a value"),
        (["--format", "jsn"], "did you mean 'json'?"),
        (["--timeout", "nan"], "not a number of seconds"),
        (["--passive", "--thorough"], "cannot be combined"),
        (["--spec", "no-such.toml"], "cannot read the spec no-such.toml: No such file"),
        (["--spec", "a.toml", "--spec", "b.toml"], "--spec is given twice"),
        (["--spec", "/dev/zero"], "larger than the limit"),
        (["--spec", "/dev/null"], "asks for nothing"),
        (["--user", "no\033[2Jone"], "there is no user 'no\\x1b[2Jone'"),
        (["--sysroot", "/no/such"], "is no folder that holds proc/ or sys/"),
        (["--output", "report.docx"], "must end in one of"),
        (["--output", "/no/such/report.json"], "there is no folder /no/such"),
        (["explain", "paranoyd"], "did you mean 'paranoid'?"),
        (["pack"], "say where to write it"),
    ],
)
def test_bad_usage_exits_2_with_one_line(args, message):
    result = hwcheck(*args)
    assert (result.returncode, result.stdout) == (2, "")
    assert message in result.stderr
    assert result.stderr.count("\n") == 1


def test_help_version_and_schema():
    assert "--thorough" in hwcheck("--help").stdout
    assert "-o, --output FILE" in hwcheck("pack", "-h").stdout
    assert hwcheck("--version").stdout == f"hwcheck {__version__}\n"
    jsonschema.Draft7Validator.check_schema(json.loads(hwcheck("schema").stdout))


def test_explain():
    assert "hwcheck_access_level: user" in hwcheck("explain", "paranoid").stdout
    assert "counters.access" in hwcheck("explain", "counters.cycles").stdout
    assert "\nseccomp " in hwcheck("explain").stdout


def test_explain_spells_out_the_terms_that_it_uses():
    terms = hwcheck("explain", "pcp-rapl-instances").stdout.partition("\nTerms:\n")[2]
    assert "RAPL: running average power limit" in terms and "NUMA: non-uniform" in terms
    assert "PMU" not in terms
    assert "PMU: performance monitoring unit" in hwcheck("explain", "counters.pmu").stdout
    assert "Terms:" not in hwcheck("explain", "link-dangling").stdout


def test_output_files_take_the_format_of_their_extension(tmp_path):
    old = tmp_path / "report.json"
    old.touch(mode=0o600)
    result = hwcheck("--only", "counters", "--output", old, "--output", tmp_path / "report.txt")
    assert (tmp_path / "report.txt").read_text() == result.stdout
    assert json.loads(old.read_text())["required"] == ["counters"]
    assert old.stat().st_mode & 0o777 == 0o600
    assert sorted(os.listdir(str(tmp_path))) == ["report.json", "report.txt"]


def test_a_full_disk_is_an_error_and_the_report_is_still_shown(tmp_path):
    (tmp_path / "full.json").symlink_to("/dev/full")
    result = hwcheck("--only", "counters", "--output", tmp_path / "full.json")
    assert (result.returncode, "required: counters" in result.stdout) == (2, True)
    assert "No space left" in result.stderr


def test_the_report_records_the_spec(tmp_path):
    path = tmp_path / "site.toml"
    path.write_text("[counters]")
    report = Checked(hwcheck("--format=json", env={"HWCHECK_SPEC": str(path)})).report
    assert (report["spec"]["source"], report["version"]) == (str(path), __version__)


def on_a_terminal(**env):
    ours, theirs = pty.openpty()
    subprocess.run(CHECK, stdout=theirs, cwd=str(CHECKOUT), env=dict(os.environ, **env))
    try:
        return os.read(ours, 65536)
    finally:
        os.close(ours)
        os.close(theirs)


def test_colour_only_on_a_terminal():
    assert b"\033[" in on_a_terminal(TERM="xterm", NO_COLOR="")
    assert b"\033[" not in on_a_terminal(TERM="xterm", NO_COLOR="1")
    assert "\033" not in hwcheck("--only", "counters", env={"TERM": "xterm"}).stdout


def test_a_closed_pipe_keeps_the_verdict():
    reader, writer = os.pipe()
    os.close(reader)
    result = subprocess.run(CHECK, stdout=writer, stderr=subprocess.PIPE, cwd=str(CHECKOUT))
    os.close(writer)
    assert (result.returncode, result.stderr) == (hwcheck("--only", "counters").returncode, b"")


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_leaves_no_child_and_no_traceback(tmp_path, number):
    os.mkfifo(str(tmp_path / "pid"))
    (tmp_path / "spec.toml").write_text(f'job.setup = ["echo $$ >{tmp_path}/pid; sleep 600"]')
    check = subprocess.Popen(
        [*CHECK, "--spec", str(tmp_path / "spec.toml")],
        stderr=subprocess.PIPE,
        cwd=str(CHECKOUT),
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    shell = int((tmp_path / "pid").read_text())
    check.send_signal(number)
    assert (check.communicate()[1], check.returncode) == (b"", 128 + number)
    assert not is_running(shell)
