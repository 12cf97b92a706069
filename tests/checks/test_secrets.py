import json
import re
import subprocess
import sys

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hwcheck.checks import areas
from hwcheck.checks.outcome import CAUSES
from hwcheck.checks.secrets import Secrets
from hwcheck.text import shorten
from tests.checks.job.staging import job
from tests.support import CHECKOUT, Checked, hwcheck


def everything_written(tmp_path, spec, env=None):
    (tmp_path / "spec.toml").write_text(spec)
    result = hwcheck(
        "--spec", "spec.toml", "--format", "json", "-o", "a.txt", "-v", cwd=tmp_path, env=env
    )
    return Checked(result), result.stdout + result.stderr + (tmp_path / "a.txt").read_text()


def test_no_route_lets_a_secret_out(tmp_path):
    (tmp_path / "secrets.sh").write_text("export DB_PASSWORD=zq1-from-a-file SITE_PIN=zq2-named\n")
    rest = """
    [env]
    secret = ["SITE_PIN"]
    equals = { API_TOKEN = "zq3-expected", COPY = "other", https_proxy = "none" }
    folders = ["/none/$DB_PASSWORD"]
    [[commands]]
    run = "env; printf '%0190d%s' 0 $DB_PASSWORD >&2; false"
    [[commands]]
    run = "echo --password zq4-option $SITE_PIN; false"
    [[commands]]
    run = "echo --password zq5-option $SITE_PIN; false"
    [[files]]
    path = "$API_TOKEN"
    """
    setup = [
        "set -x; source secrets.sh",
        "export API_TOKEN='zq6 in a line'; no-such-tool",
        "export COPY=$DB_PASSWORD; echo $SLURM_JWT; false",
    ]
    env = {"SLURM_JWT": "zq7.inherited", "https_proxy": "http://me:zq8-in-a-url@proxy.invalid"}
    report, text = everything_written(tmp_path, job(*setup, rest=rest), env)
    assert "zq" not in text.replace(str(tmp_path), "")
    assert report["env.equals COPY"]["summary"] == "COPY is '[hidden]', not 'other'"
    assert len([label for label in report.checks if label.startswith("commands.")]) == 3


def test_nor_does_a_shell_that_dies(tmp_path):
    (tmp_path / "secrets.sh").write_text("export MY_KEY='zq-first\nzq-second'\n")
    report, text = everything_written(tmp_path, job(". ./secrets.sh", 'echo "$MY_KEY"; exit 1'))
    assert report["job.setup line 2"]["summary"].endswith("status 1: [hidden]")
    assert "zq-" not in text


@pytest.mark.parametrize(
    "text",
    [
        "PWD=/home/alice SSH_AUTH_SOCK=/tmp/agent KEYBOARD=uk",
        'export API_TOKEN=$(cat file) PASSWORD="$OTHER"',
        "TOKENIZERS_PARALLELISM=false BEARER_TOKEN_FILE=/tmp/bt",
        "https://example.org:8080/a@b --passive",
        "true testing",
    ],
)
def test_what_is_no_secret_stays(text):
    env = {"PWD": "/home/alice", "USE_AUTH": "true", "PASSWORD": "test", "A_KEY": "1"}
    assert Secrets({}, env).hide(text) == text


@settings(max_examples=100)
@given(st.text("QXZ/+.$", min_size=8, max_size=60).map("QZXQ".__add__), st.integers(10, 90))
def test_a_value_is_hidden_wherever_it_was_cut(value, limit):
    hidden = Secrets({}, {"A_TOKEN": value}).hide(shorten(f"it said {value} twice", limit))
    assert "QZXQ" not in json.dumps(hidden)


PIECES = ["setenv", "TOKEN", "--password", "--", "pin", "x", "a://u:p", *'=@ -_"$']


@given(st.lists(st.sampled_from(PIECES), max_size=8).map("".join))
def test_the_quick_look_misses_no_secret(text):
    quick, slow = (Secrets({"env": {"secret": ["pin"]}}, {}) for _ in range(2))
    slow._may_give_one = lambda text: True
    assert quick.hide(text) == slow.hide(text)


@given(st.text("ab-", min_size=4, max_size=7), st.data())
def test_a_short_value_is_hidden_as_a_whole_word(value, data):
    text = "".join(data.draw(st.lists(st.sampled_from([value, *"ab-_ "]), max_size=6)))
    expected = re.sub(rf"(?<![ab]){re.escape(value)}(?![ab])", "[hidden]", text)
    assert Secrets({}, {"A_TOKEN": value}).hide(text) == expected


def test_none_of_our_own_words_cost_the_import_of_re():
    for name in areas.NAMES:
        areas.load(name)
    texts = ["not tried with --passive", "setenv A 1", "pmu=on,passthrough", "a test, user@host"]
    for cause in CAUSES.values():
        texts += [cause.title, cause.meaning, cause.fix.user, cause.fix.admin]
    program = f"""import sys
sys.path.insert(0, {str(CHECKOUT)!a})
from hwcheck.checks.secrets import Secrets
for text in {texts!a}:
    Secrets({{}}, {{"A_TOKEN": "test"}}).hide(text)
    assert "re" not in sys.modules, text
"""
    subprocess.run([sys.executable, "-I", "-S", "-"], input=program.encode(), check=True)
