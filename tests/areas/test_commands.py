import pytest

from hwcheck.errors import InputError
from hwcheck.node import LiveNode
from tests.support import findings


def judged(passive=False, **entry):
    tables = {"commands": [dict(entry, name="it")]}
    return findings(LiveNode(), "commands", tables, passive=passive)["commands.command it"]


@pytest.mark.parametrize(
    ("entry", "cause"),
    [
        ({"run": "[[ -d / ]]"}, None),
        ({"run": "exit 3", "status": 3}, None),
        ({"run": "true", "status": 3}, "command-failed"),
        ({"run": "no-such-tool"}, "command-failed"),
        ({"run": "kill -9 $$"}, "command-failed"),
        ({"run": "true", "shell": "/none"}, "command-failed"),
        ({"run": "cat; printf 'a\\n\\377\\nv2\\n' >&2", "output": r"^v\d$"}, None),
        ({"run": "echo v", "output": r"v\d"}, "command-output"),
        ({"run": "echo a FATAL b", "not_output": "FATAL"}, "command-output"),
        ({"run": "echo fine", "not_output": "FATAL"}, None),
        ({"run": "echo a FATAL b", "not_output": "[[:space:]]FATAL"}, "command-output"),
        ({"run": "echo v2", "output": "^v[[:digit:]]$"}, None),
        ({"run": "echo v 2.5", "value": "v ([[:digit:].]+)", "min": 2.5}, None),
        ({"run": "sleep 600", "timeout": 0.2}, "command-late"),
    ],
)
def test_status_output_and_deadline(entry, cause):
    finding = judged(**entry)
    assert (finding.status, finding.cause) == ("fail" if cause else "pass", cause)


@pytest.mark.parametrize(
    ("text", "status"), [("a FATAL b", "unknown"), ("<FATAL>", "fail"), ("NONFATAL", "pass")]
)
def test_what_grep_would_take_for_a_forbidden_word_is_no_pass(text, status):
    assert judged(run=f"echo '{text}'", not_output=r"\<FATAL\>").status == status


def test_output_too_long_to_search_is_no_pass():
    assert (
        judged(run="head -c 5000000 /dev/zero; echo FATAL", not_output="FATAL").status == "unknown"
    )


def test_the_sites_fix_and_the_last_words_are_shown():
    finding = judged(run="echo over quota >&2; exit 2", fix="Ask the help desk.")
    assert finding.summary == "exited with status 2, not 0: over quota"
    assert finding.fix["user"] == "Ask the help desk."


def test_passive_leaves_out_what_is_intrusive():
    assert judged(run="true", passive=True).status == "pass"
    assert judged(run="true", passive=True, intrusive=True).cause == "passive"


def test_a_daemon_neither_delays_nor_outlasts_it(tmp_path):
    assert judged(run=f"setsid sleep 600 & echo $! >{tmp_path}/pid").status == "pass"
    assert not LiveNode().exists("/proc/" + (tmp_path / "pid").read_text().strip())


def test_no_commands_is_not_ready():
    assert findings(LiveNode(), "commands")["commands.command"].status == "absent"


@pytest.mark.parametrize(
    ("entries", "reason"),
    [
        ([{"name": "a"}], "needs the key 'run'"),
        ([{"run": "a", "output": "("}], "not a regular expression"),
        ([{"run": "a"}, {"name": "a", "run": "b"}], "needs another name"),
    ],
)
def test_bad_tables(entries, reason):
    with pytest.raises(InputError, match=reason):
        findings(LiveNode(), "commands", {"commands": entries})
