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
DAMAGED = mutated(json.dumps(LISTING).encode()).map(lambda data: data.decode(errors="replace"))


def test_each_host_comes_once_with_its_variables():
    first, second = inventory.chosen(json.dumps(LISTING), "hosts", None)
    assert (first.address, first.python, second.name) == ("127.0.0.1", "/opt/python", "g1")
    assert first.ssh_options == ["-p", "2222", "-o", "A b"]


@settings(max_examples=300)
@given(DAMAGED | reshaped(LISTING).map(json.dumps))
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
    assert [target.name for target in inventory.chosen(json.dumps(listing), "", None)] == ["n1"]


def test_past_the_limits_it_is_refused():
    many = {**LISTING, "gpu": {"hosts": [f"n{n}" for n in range(100_001)]}}
    for text, message in ((json.dumps(many), "100000 hosts at most"), ("[" * 10**5, "no list of")):
        with pytest.raises(InputError, match=message):
            inventory.chosen(text, "hosts", "n1")


def test_what_ansible_cannot_read_is_refused_in_its_words(tmp_path):
    (tmp_path / "hosts.ini").write_text("[compute:children]\nnowhere\n")
    with pytest.raises(InputError, match=r"Ansible cannot read the inventory .*Failed to parse"):
        inventory.targets(str(tmp_path / "hosts.ini"), None)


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
