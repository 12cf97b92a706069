"""Against a real sshd, through Fabric and through the system's ssh."""

import os
import re
import socket
import subprocess
import time

import pytest

from tests.lab.cache import CHECKOUT
from tests.lab.pythons import venv
from tests.lab.sshd import Sshd
from tests.remote.support import SPEC, Fleet
from tests.support import hwcheck

pytestmark = pytest.mark.rig
PYPROJECT = CHECKOUT / "pyproject.toml"


@pytest.fixture(scope="module")
def sshd():
    with Sshd() as running:
        (running.folder / "spec.toml").write_text(SPEC)
        yield running


@pytest.fixture(params=["fabric", "openssh"])
def client(request, packed):
    """The single file has no Fabric."""
    return {"command": [packed]} if request.param == "openssh" else {}


@pytest.fixture
def only_fabric(tmp_path):
    """An environment whose ssh can read the config, and cannot connect."""
    (tmp_path / "ssh").write_text('#!/bin/sh\n[ "$1" = -G ] && exec /usr/bin/ssh "$@"\nexit 255\n')
    (tmp_path / "ssh").chmod(0o755)
    return {"PATH": f"{tmp_path}:{os.environ['PATH']}"}


def check(sshd, nodes, *args, config="", **options):
    common = ["--ssh-config", sshd.config_with(config), "--spec", sshd.folder / "spec.toml"]
    return Fleet(hwcheck("--node", nodes, *common, "--format=json", *args, **options), logs_in=True)


def test_every_node_is_named_with_its_cause_and_nothing_is_left(sshd, client):
    files = "find /home /tmp /var/tmp /dev/shm | sort"
    before = sshd.run(files)
    ends = {
        "good1": "ready",
        "chatty1": "ready",
        "broken1": "not-ready setup-failed",
        "noisy1": "ready noisy-login",
        "rubbish1": "unknown bad-answer",
        "greedy1": "unknown bad-answer",
        "old1": "unknown no-python",
        "closed": "unknown unreachable",
        "stranger": "unknown unreachable",
    }
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        config = f"Host closed\nPort {closed.getsockname()[1]}\nHost stranger\nUser stranger"
        fleet = check(sshd, ",".join(ends), config=config, **client)
    assert fleet.ends == ends
    assert fleet.nodes["good1"]["facts"]["user"] == "good"
    assert "Permission denied" in fleet.check("stranger", "reach.answer")["summary"]
    assert fleet.report["login"]["name"] == os.uname().nodename
    assert sshd.run(files) == before


def test_silent_and_slow_nodes(sshd, client):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        port = silent.getsockname()[1]
        known = sshd.folder / "silent_hosts"
        known.write_text(f"[127.0.0.1]:{port} {(sshd.folder / 'host_key.pub').read_text()}")
        config = f"Host silent\nPort {port}\nUserKnownHostsFile {known}"
        fleet = check(sshd, "silent,slow1", "--timeout=6", config=config, **client)
    assert fleet.ends == {"silent": "unknown unreachable", "slow1": "unknown slow-node"}


def test_host_keys_are_verified(sshd, tmp_path):
    right, wrong = ((sshd.folder / f"{key}.pub").read_text() for key in ("host_key", "other_key"))
    name = f"[127.0.0.1]:{sshd.port}"
    known = {
        "unknown": "",
        "changed": f"{name} {wrong}",
        "revoked": f"{name} {right}@revoked * {right}",
        "wildcard": f"[127.0.0.*]:{sshd.port} {right}",
    }
    for host, text in known.items():
        (tmp_path / host).write_text(text)
    config = "".join(f"Host {host}\nUserKnownHostsFile {tmp_path / host}\n" for host in known)
    fleet = check(sshd, ",".join(known), config=config)
    assert fleet.ends.pop("wildcard") == "ready"
    for host, end in fleet.ends.items():
        assert end == "unknown unreachable"
        assert "Host key verification failed" in fleet.check(host, "reach.answer")["summary"]
    assert (tmp_path / "unknown").read_text() == ""


def test_fabric_uses_no_kind_of_key_that_the_config_rules_out(sshd):
    options = {"good1": "HostKeyAlgorithms", "good2": "PubkeyAcceptedAlgorithms"}
    config = "".join(f"Host {host}\n{name} -ssh-ed25519\n" for host, name in options.items())
    fleet = check(sshd, "good[1-2]", config=config)
    assert fleet.ends == dict.fromkeys(options, "unknown unreachable")
    assert "no matching host key type" in fleet.check("good1", "reach.answer")["summary"]
    assert "Permission denied" in fleet.check("good2", "reach.answer")["summary"]


def test_nodes_share_one_connection_to_their_jump_host(sshd, only_fabric):
    logins = "grep -c 'Accepted publickey for chatty' /var/log/sshd || :"
    before = int(sshd.run(logins))
    fleet = check(sshd, "good[1-3]", config="Host good*\nProxyJump chatty0", env=only_fabric)
    assert set(fleet.ends.values()) == {"ready"}
    assert int(sshd.run(logins)) == before + 1


@pytest.mark.slow
def test_the_oldest_releases_that_pyproject_allows_reach_nodes(sshd, only_fabric):
    floors = re.findall(r'^    "([\w-]+)>=([\d.]+)",$', PYPROJECT.read_text(), re.MULTILINE)
    assert "paramiko" in dict(floors)
    command = [venv("3.11", *map("==".join, floors)), "-m", "hwcheck"]
    fleet = check(sshd, "good[1-2]", command=command, env=only_fabric)
    assert set(fleet.ends.values()) == {"ready"}


@pytest.mark.slow
def test_openssh_takes_over_from_a_paramiko_that_is_too_old(sshd):
    python = venv("3.11", "fabric", "paramiko==2.12.0", "ClusterShell", "rich", "Jinja2")
    assert check(sshd, "good1", command=[python, "-m", "hwcheck"]).ends == {"good1": "ready"}


def test_a_key_that_only_the_agent_holds(sshd, only_fabric, tmp_path):
    env = {**only_fabric, "SSH_AUTH_SOCK": str(tmp_path / "agent")}
    config = tmp_path / "config"
    config.write_text(
        sshd.config.read_text().replace("/key\n", "/other_key\n").replace("yes", "no")
    )
    agent = subprocess.Popen(
        ["ssh-agent", "-D", "-a", tmp_path / "agent"], stdout=subprocess.DEVNULL
    )
    try:
        while not (tmp_path / "agent").exists() and agent.poll() is None:
            time.sleep(0.05)
        subprocess.run(["ssh-add", "-q", sshd.folder / "key"], env=env, check=True)
        assert check(sshd, "good1", "--ssh-config", config, env=env).ends == {"good1": "ready"}
    finally:
        agent.terminate()
        agent.wait()


def test_a_proxy_command(sshd):
    config = f"Host good1\nProxyCommand ssh -F {sshd.config} -W %h:%p good0"
    assert check(sshd, "good1", config=config).ends == {"good1": "ready"}


def test_an_inventory_with_groups_ranges_and_variables(sshd, tmp_path):
    inventory = tmp_path / "hosts.ini"
    inventory.write_text(
        "[cpu]\nn[1:2]\n[gpu]\ng1 ansible_host=broken1\ng2 ansible_user=chatty\n"
        "[compute:children]\ncpu\ngpu\n[other]\nhere ansible_connection=local\n"
        "bare ansible_python_interpreter=/no/such\n[empty]\n"
    )
    fleet = check(sshd, "compute,here,bare", "--inventory", inventory)
    users = {name: node["facts"]["user"] for name, node in fleet.nodes.items()}
    expected = {"n1": "good", "n2": "good", "g1": "broken", "g2": "chatty", "here": "root"}
    assert users == {**expected, "bare": None}
    for word, message in (("comput", "did you mean 'compute'"), ("empty", "has no hosts in empty")):
        result = hwcheck("--inventory", inventory, "--node", word, "--ssh-config", sshd.config)
        assert (result.returncode, message in result.stderr) == (2, True)
