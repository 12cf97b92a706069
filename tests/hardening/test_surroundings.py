"""Each command in each bad place: no traceback, no other verdict, nothing lost or left behind."""

import compileall
import json
import os
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

from hwcheck.packing import toml_parser
from tests.campaign.samples import counts
from tests.hardening.room import APP, HOME, WORK, Room, finished
from tests.lab.cache import need_programs, need_root
from tests.lab.pythons import python
from tests.support import CHECKOUT, need_perf_events, write_tree

pytestmark = pytest.mark.rig
EARLIER = "an earlier result"
SPEC = """
job.setup = ["export A=1"]
env.set = ["A"]
python = {}
commands = [{ run = "true" }]
"""
WAYS = {
    "packed": [f"{APP}/packed"],
    "module": ["env", f"PYTHONPATH={APP}", os.path.realpath(sys.executable), "-m", "hwcheck"],
}
# Each with the file or folder that it writes.
COMMANDS = {
    "survey": ("--spec none -v -o {}/out.json", "out.json"),
    "ready": (f"--spec {APP}/ready.toml -o {{}}/out.json", "out.json"),
    "not ready": (f"--spec {APP}/not-ready.toml -o {{}}/out.xml", "out.xml"),
    "pack": ("pack -o {}/out", "out"),
    "save": ("save -o {}/out.tgz", "out.tgz"),
    "save a folder": ("save -o {}/tree", "tree"),
    "init": ("init", None),
    "init from a job": (f"init --from-job {APP}/job.sh", None),
    "plan": ("plan --spec none task-clock page-faults", None),
    "run": ("run --spec none -e task-clock,page-faults --results {}/runs -- sh -c :", "runs"),
    "audit": (f"audit {APP}/perf.txt -o {{}}/out.csv", "out.csv"),
}
RUN = 'exec "$@"'
FILL = "cat /dev/zero >filler 2>/dev/null || :"
# In these, all works as it does anywhere.
ODD_PLACES = {
    "noexec": f"for place in /tmp /var/tmp /dev/shm {WORK}; do mount -o remount,noexec $place; done"
    f'; mount -o remount,bind,ro,noexec {APP}; [ "$1" = env ] || set -- sh "$@"; {RUN}',
    "no /proc": f"mount -t tmpfs none /proc; {RUN}",
    "no /sys": f"mount -t tmpfs none /sys; {RUN}",
    "no home": f"rmdir {HOME}; {RUN}",
    "read-only home and /tmp": f"mount -o remount,ro /tmp; mount -o remount,ro /var/tmp; {RUN}",
    "deleted folder": f"mkdir gone; cd gone; rmdir ../gone; {RUN}",
    "empty environment": 'exec env -i "$@"',
    "C locale": f"export LC_ALL=C; {RUN}",
    "closed streams": f"{RUN} <&- >&- 2>&-",
    "closed pipe": RUN,
}
# In these, writing fails.
CLOSED_PLACES = {
    "full disk": (f"{FILL}; {RUN}", "No space left"),
    "read-only": (f"mount -o remount,ro {WORK}; {RUN}", "ead-only"),
    "file size limit": (f"ulimit -f 0; {RUN}", "too large"),
}
QUICK = {"ready", "pack", "run"}


def cases(*others):
    """The single file with the chief commands in every run, and the rest in the slow part."""
    return [
        pytest.param(way, name, marks=[pytest.mark.slow] * (way != "packed" or name not in QUICK))
        for way in WAYS
        for name in COMMANDS
        if name not in others
    ]


@pytest.fixture(scope="module")
def app(packed, tmp_path_factory):
    need_root("to mount file systems")
    need_programs("unshare", "nsenter", "mount")
    need_perf_events()
    folder = tmp_path_factory.mktemp("app")
    shutil.copytree(CHECKOUT / "hwcheck", folder / "hwcheck")
    # As in a wheel, so that `pack` needs no home and no network.
    write_tree(folder / "hwcheck/packing", toml_parser.files())
    compileall.compile_dir(folder, quiet=1)
    shutil.copy(packed, folder / "packed")
    texts = {"ready.toml": SPEC, "not-ready.toml": SPEC.replace("true", "false")}
    texts.update({"job.sh": "module load papi\nsrun ./solve", "perf.txt": counts()})
    return write_tree(folder, texts)


@pytest.fixture
def room(app):
    with Room(app) as room:
        yield room
        assert room.survivors() == []


@pytest.fixture(scope="module")
def usual(app):
    """A command's exit status, and its seconds, where nothing is wrong."""
    known = {}

    def usual(name):
        if name not in known:
            with Room(app) as room:
                began = time.monotonic()
                done = room.run(words("packed", name))
                known[name] = done.returncode, time.monotonic() - began
                assert_calm(done)
                # Only a survey's verdict depends on this machine.
                assert name == "survey" or done.returncode == (name == "not ready"), done
        return known[name]

    return usual


def words(way, name):
    return [*WAYS[way], *COMMANDS[name][0].format(WORK).split()]


def with_earlier_output(room, name):
    """The path of the output, if that is a file."""
    output = COMMANDS[name][1]
    if not (output and output.startswith("out")):
        return None
    room.path(output).write_text(EARLIER)
    return room.path(output)


def assert_calm(done):
    said = done.stdout + done.stderr
    assert not any(sign in said for sign in ("Traceback", "internal", "Exception")), said[-3000:]


def strays(room, name):
    output = COMMANDS[name][1]
    others = {path for path in room.files() if path.partition("/")[0] not in (output, "filler")}
    return others | {path for path in room.files() if "/.hwcheck" in path}


@pytest.mark.parametrize("place", ODD_PLACES)
@pytest.mark.parametrize(("way", "name"), cases())
def test_in_an_odd_place(room, usual, way, name, place):
    output = with_earlier_output(room, name)
    if place == "closed pipe":
        reader, writer = os.pipe()
        os.close(reader)
        done = room.run(words(way, name), stdout=writer, stderr=writer)
        os.close(writer)
    else:
        done = room.run(words(way, name), ODD_PLACES[place])
    assert_calm(done)
    assert (done.returncode, strays(room, name)) == (usual(name)[0], set()), (
        done.stdout + done.stderr
    )
    assert not output or output.stat().st_size > len(EARLIER)
    if output and output.suffix == ".json":
        assert "internal-error" not in output.read_text()


@pytest.mark.parametrize("place", CLOSED_PLACES)
@pytest.mark.parametrize(("way", "name"), cases("init", "init from a job", "plan"))
def test_where_nothing_can_be_written(room, way, name, place):
    output, (script, reason) = with_earlier_output(room, name), CLOSED_PLACES[place]
    done = room.run(words(way, name), script)
    assert_calm(done)
    assert (done.returncode, reason in done.stderr) == (125 if name == "run" else 2, True), done
    # A campaign's folder stays, empty: other ranks may be about to use it.
    assert room.files() - {"filler", "runs"} == ({output.name} if output else set())
    assert not output or output.read_text() == EARLIER


@pytest.mark.parametrize("name", ["init from a job", "plan", "ready"])
def test_standard_output_on_a_full_disk(room, name):
    done = room.run(words("packed", name), f"{RUN} >/dev/full")
    assert (done.returncode, "No space left" in done.stderr) == (2, True)


def test_a_campaign_that_fills_the_disk_keeps_its_results_and_goes_on_later(room):
    run = words("packed", "run")
    assert room.run(run).returncode == 0
    merged = room.path("runs/results.json").read_text()
    again = [*run[:2], "--repeat=2", *run[2:]]
    full = room.run(again, CLOSED_PLACES["full disk"][0])
    assert (full.returncode, "No space left" in full.stderr) == (125, True)
    assert (room.path("runs/results.json").read_text(), strays(room, "run")) == (merged, set())
    assert room.run(again, f"rm filler; {RUN}").returncode == 0
    assert len(json.loads(room.path("runs/results.json").read_text())["files"]) == 2


@pytest.mark.parametrize("words", ["-o out.json", "pack -o out", "save -o tree", "audit x"])
def test_a_relative_path_in_a_deleted_folder(room, words):
    done = room.run([*WAYS["packed"], *words.split()], ODD_PLACES["deleted folder"])
    assert_calm(done)
    assert (done.returncode, done.stderr.count("hwcheck: ")) == (2, 1)


SIGNALS = [signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGKILL]


def start(room, words):
    def with_default_signals():
        for number in SIGNALS[:3]:
            signal.signal(number, signal.SIG_DFL)

    return room.start(words, preexec_fn=with_default_signals)


def wait_for(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.002)


@pytest.mark.parametrize("number", SIGNALS)
@pytest.mark.parametrize("stuck_in", ["setup", "command", "command in a job", "perf", "run"])
def test_a_signal_while_a_child_is_stuck(room, stuck_in, number):
    stuck = write_tree(room.path("."), {"perf": "#!/bin/sh\n: >started\nexec sleep 600"}) / "perf"
    stuck.chmod(0o755)
    command = "commands = [{ run = 'setsid sleep 600 & ./perf', timeout = 600 }]"
    specs = {"setup": "job.setup = ['./perf']", "command in a job": f"job = {{}}\n{command}"}
    write_tree(room.path("."), {"spec": {**specs, "command": command}.get(stuck_in, "[perf]")})
    room.path("out.json").write_text(EARLIER)
    rest = (
        "run --no-check -e task-clock ./perf" if stuck_in == "run" else "--spec spec --timeout 999"
    )
    launcher = ["env", f"PATH={WORK}:/usr/bin:/bin", *WAYS["packed"]]
    process = start(room, [*launcher, *rest.split(), "-o", "out.json"])
    wait_for(room.path("started").exists)
    process.send_signal(number)
    done = finished(process)
    assert_calm(done)
    assert done.returncode == (-number if number == signal.SIGKILL else 128 + number)
    assert room.path("out.json").read_text() == EARLIER
    assert not [path for path in room.files() if "record.json" in path or ".hwcheck" in path]


def has_begun(process):
    """Until hwcheck's own code runs, a signal is the interpreter's to answer."""
    if process.poll() is not None:
        return True
    status = Path(f"/proc/{process.pid}/status").read_text()
    caught = int(status.partition("SigCgt:")[2].split()[0], 16)
    return "python" in status.splitlines()[0] and caught >> (signal.SIGTERM - 1) & 1


@pytest.mark.slow
@pytest.mark.parametrize("number", SIGNALS)
@pytest.mark.parametrize("way", WAYS)
@pytest.mark.parametrize("name", ["survey", "not ready", "pack", "save", "init", "plan", "run"])
def test_a_signal_at_any_moment(room, usual, way, name, number):
    status, seconds = usual(name)
    for share in (0.05, 0.3, 0.6):
        output = with_earlier_output(room, name)
        process = start(room, words(way, name))
        wait_for(lambda process=process: has_begun(process))
        time.sleep(seconds * share)
        process.send_signal(number)
        done = finished(process)
        assert_calm(done)
        assert done.returncode in (status, 128 + number, -number)
        assert not output or output.stat().st_size >= len(EARLIER)
    assert (room.survivors(), strays(room, name)) == ([], set())
    assert room.run(words(way, name)).returncode == status


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_a_signal_while_python_shuts_down(number):
    program = (
        "import atexit, os, signal, sys; from hwcheck.cli import main; "
        "signal.signal(signal.SIGINT, signal.default_int_handler); "
        "signal.signal(signal.SIGHUP, signal.SIG_DFL); "
        f"atexit.register(lambda: os.kill(os.getpid(), {int(number)})); sys.exit(main())"
    )
    done = subprocess.run(
        [sys.executable, "-c", program, "--version"], cwd=CHECKOUT, capture_output=True, text=True
    )
    assert (done.returncode, done.stderr) == (-number, "")


def test_a_kill_in_the_middle_of_writing_leaves_no_draft(room):
    room.path("out").write_text(EARLIER)
    pieces = "(os.kill(os.getpid(), 9) if n else b'half' for n in (0, 1))"
    code = f"import os; from hwcheck.cli import console; console.save('out', {pieces})"
    assert room.run([*WAYS["module"][:3], "-c", code]).returncode == -signal.SIGKILL
    assert (room.files(), room.path("out").read_text()) == ({"out"}, EARLIER)


@pytest.mark.parametrize(("way", "name"), cases("init", "save a folder", "run"))
def test_eight_at_once(room, usual, way, name):
    output = with_earlier_output(room, name)
    for done in map(finished, [room.start(words(way, name)) for _ in range(8)]):
        assert_calm(done)
        assert done.returncode == usual(name)[0]
    assert strays(room, name) == set()
    if output and output.suffix == ".json":
        assert json.loads(output.read_text())["nodes"]


def test_eight_campaigns_at_once_share_a_folder(room):
    run = words("packed", "run")
    started = [room.start([*run[:2], f"--label=n={n}", *run[2:]]) for n in range(8)]
    assert [finished(process).returncode for process in started] == [0] * 8
    assert len(json.loads(room.path("runs/results.json").read_text())["configurations"]) == 8


@pytest.mark.parametrize("version", ["3.6", pytest.param("3.13", marks=pytest.mark.slow)])
def test_the_c_locale_with_names_beyond_ascii(room, version):
    """Python 3.6 takes paths for ASCII there."""
    name = "m\u00e4\u00df \u6e2c"
    spec = f"""
    job = {{ setup = ["export WO='{name}'", "source './{name}.sh'"], workdir = "{name}" }}
    env = {{ equals = {{ WO = "{name}" }}, writable = ["../{name}", "../$WO"] }}
    files = [{{ path = "{name}.txt" }}]
    python = {{ scripts = ["{name}.py"] }}
    commands = [{{ name = "{name}", run = "cat '{name}.txt'", output = "{name}" }}]
    """
    files = {
        f"{name}.toml": spec,
        f"{name}.sh": "A=1",
        f"{name}.out": counts().replace("solver", name),
    }
    inner = {f"{name}/{name}.txt": name, f"{name}/{name}.py": "pass"}
    write_tree(room.path(name), {**files, **inner})
    script = f"cd '{name}'; export LC_ALL=C PYTHONUTF8=0 PYTHONCOERCECLOCALE=0; {RUN}"
    for command in (
        ["--spec", f"{name}.toml", "-o", f"{name}.json"],
        ["report", f"{name}.json", "-o", f"{name}.xml"],
        ["init", "--from-job", f"{name}.sh"],
        ["pack", "-o", f"{name}.run"],
        ["save", "-o", f"{name}.tree"],
        ["audit", f"{name}.out", "-o", f"{name}.csv"],
        *[["run", "-e", "task-clock", f"--label=a={name[:3]}", "--results", name, "echo", name]]
        * 2,
    ):
        done = room.run([python(version), "-I", f"{APP}/packed", *command], script)
        assert done.returncode == 0, (command, done.stdout, done.stderr)
    report = json.loads(room.path(f"{name}/{name}.json").read_text())
    assert report["spec"]["source"] == f"{name}.toml"
    assert room.path(f"{name}/{name}/a={name[:3]}").is_dir()
