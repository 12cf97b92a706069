"""Whom the role verifies as. Shell functions stand in for the node's user database."""

import subprocess

import pytest

from tests.lab.cache import CHECKOUT

SCRIPT = f"""die() {{ echo "$*"; exit 1; }}
getent() {{
    case $1:${{2-}} in
    group:listed) echo listed:x:7:root,gone,bob ;;
    group:primary) echo primary:x:8: ;;
    group:empty) echo empty:x:9:root ;;
    passwd:) printf '%s\\n' root:x:0:8 alice:x:1:1 carol:x:3:8 ;;
    *) return 2 ;;
    esac
}}
id() {{ case $* in *root) echo 0 ;; *gone) return 1 ;; *) echo 1 ;; esac; }}
. {CHECKOUT}/roles/perfctr/files/perfctr-users.sh; measurers"""


def measurers(group, users, verify_user):
    variables = {"GROUP": group, "USERS": users, "VERIFY_USER": verify_user}
    return subprocess.run(
        ["/bin/sh", "-euc", SCRIPT], env=variables, capture_output=True, text=True
    )


@pytest.mark.parametrize(
    ("group", "users", "verify_user", "chosen"),
    [
        ("new", "root alice bob", "", "alice bob"),
        ("new", "alice", "bob", "bob alice"),
        ("new", "", "root", "root"),
        ("listed", "", "", "bob"),
        ("primary", "", "", "carol"),
    ],
)
def test_root_is_chosen_only_when_asked_for(group, users, verify_user, chosen):
    assert measurers(group, users, verify_user).stdout == chosen + "\n"


@pytest.mark.parametrize(
    ("group", "users", "verify_user", "words"),
    [
        ("new", "", "", "only root could count"),
        ("empty", "root", "", "only root could count"),
        ("listed", "", "gone", "no user gone"),
        ("listed", "alice gone", "", "no user gone"),
    ],
)
def test_without_a_user_nothing_is_verified(group, users, verify_user, words):
    done = measurers(group, users, verify_user)
    assert done.returncode == 1 and words in done.stdout
