"""What ansible-inventory prints, and who may have written what it reads."""

import json
import os

import pytest
from hypothesis import given, settings

from hwcheck.errors import InputError
from hwcheck.remote import inventory
from tests.lab.cache import need_root
from tests.mutations import mutated, reshaped
from tests.support import hwcheck

VARIABLES = {
    "ansible_host": {"__ansible_unsafe": "127.0.0.1"},
    "ansible_port": 2222,
    "ansible_connection": "ansible.builtin.ssh",
    "ansible_ssh_common_args": "-o 'A b'",
    "ansible_python_interpreter": "/opt/python",
}
LISTING = {
    "_meta": {"hostvars": {"n1": VARIABLES}},
    "all": {"children": ["ungrouped", "compute"]},
    "compute": {"hosts": ["n1"], "children": ["gpu"]},
    "gpu": {"hosts": ["g1", "n1"]},
}


def encoded(listing):
    return json.dumps(listing).encode()


def test_each_host_comes_once_with_its_variables():
    first, second = inventory.chosen(encoded(LISTING), "hosts", None)
    assert (first.address, first.python, second.name) == ("127.0.0.1", "/opt/python", "g1")
    assert first.ssh_options == ["-p", "2222", "-o", "A b"]


@settings(max_examples=300)
@given(mutated(encoded(LISTING)) | reshaped(LISTING).map(encoded))
def test_any_listing_gives_hosts_or_a_clear_error(text):
    try:
        targets = inventory.chosen(text, "hosts.ini", "compute,g1")
    except InputError as error:
        assert "hosts.ini" in str(error) or "ansible_" in str(error)
    else:
        assert "g1" in [target.name for target in targets]
        assert all(isinstance(w, str) for t in targets for w in (t.address, *t.ssh_options))


def test_groups_may_nest_deeply_and_share_children():
    chain = {f"g{n}": {"children": [f"g{n + 1}"] * 2} for n in range(5000)}
    listing = {**LISTING, "all": {"children": ["g0"]}, **chain, "g5000": {"hosts": ["n1"]}}
    assert [target.name for target in inventory.chosen(encoded(listing), "", None)] == ["n1"]


def test_past_the_limits_it_is_refused():
    many = {**LISTING, "gpu": {"hosts": [f"n{n}" for n in range(100_001)]}}
    for text, message in ((encoded(many), "100000 hosts at most"), (b"[" * 10**5, "no list of")):
        with pytest.raises(InputError, match=message):
            inventory.chosen(text, "hosts", "n1")


@pytest.mark.parametrize("option", ["--inventory={}", "--ssh-config={}", "--via={} {{node}}"])
def test_root_neither_runs_nor_obeys_a_users_file(tmp_path, option):
    need_root("only root minds who owns a file")
    theirs = tmp_path / "theirs"
    theirs.write_text(f"#!/bin/sh\ntouch {tmp_path}/ran\n")
    theirs.chmod(0o755)
    os.chown(theirs, 65534, 65534)
    result = hwcheck("--node=127.0.0.1", option.format(theirs))
    assert (result.returncode, "root will not" in result.stderr) == (2, True)
    assert not (tmp_path / "ran").exists()
