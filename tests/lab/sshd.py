"""A real sshd on a loopback port, in a container. Each of its users stands for a kind of node."""

import hashlib
import socket
import time

from tests.lab.container import PODMAN, Disposable, image
from tests.lab.debian import run_step

# What each user's .bashrc does, which sshd's bash reads before any command.
USERS = {
    "good": "",
    "broken": "export BROKEN=yes",
    "noisy": r"printf 'Welcome \033[2J<b>$(id)\n'",
    "chatty": "echo 'quota is fine' >&2",
    "slow": "PATH=/opt/slow:$PATH",
    "rubbish": "head -c 3000 /dev/urandom; exit 0",
    "greedy": "head -c 100000 >/dev/null",
    "old": "PATH=/opt/old:$PATH",
}
PYTHONS = {"slow": "sleep 600", "old": "echo 'Unknown option: -I' >&2; exit 2"}
KEX = "curve25519-sha256@libssh.org"
_ADDRESSES_FOR_ONE_SSHD = 16


class Sshd(Disposable):
    """`config` is an SSH config in which good1, good2, noisy1 and so on name those users."""

    def __init__(self, addresses=("127.0.0.1",)):
        super().__init__("sshd")
        self.addresses = list(addresses)

    def run(self, command):
        return run_step([*PODMAN, "exec", self.name, "sh", "-ec", command])

    def config_with(self, text):
        """A config in which these lines come first, and so win."""
        path = self.folder / f"config-{hashlib.sha256(text.encode()).hexdigest()[:8]}"
        path.write_text(f"{text}\nHost *\nInclude {self.config}\n")
        return path

    def _write_files(self):
        with socket.create_server(("127.0.0.1", 0)) as free:
            self.port = free.getsockname()[1]
        for name in ("key", "host_key", "other_key"):
            run_step(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", self.folder / name])
        host_key = (self.folder / "host_key.pub").read_text()
        lines = (f"[{address}]:{self.port} {host_key}" for address in self.addresses)
        (self.folder / "known_hosts").write_text("".join(lines))
        run_step(["ssh-keygen", "-H", "-f", self.folder / "known_hosts"])
        self.config = self.folder / "config"
        self.config.write_text(
            "".join(f"Host {user}*\n  User {user}\n" for user in USERS)
            + f"Host *\n  User good\n  HostName 127.0.0.1\n  Port {self.port}\n"
            f"  IdentityFile {self.folder}/key\n  IdentitiesOnly yes\n  KexAlgorithms {KEX}\n"
            f"  UserKnownHostsFile {self.folder}/known_hosts\n  GlobalKnownHostsFile /dev/null\n"
        )
        (self.folder / "sshd_config").write_text(
            f"Port {self.port}\nHostKey /rig/host_key\nAuthorizedKeysFile /etc/ssh/keys\n"
            f"PasswordAuthentication no\nKexAlgorithms {KEX}\nMaxStartups 300\nLogLevel VERBOSE\n"
            "PidFile none\nSubsystem sftp internal-sftp\n"
        )
        for user, line in USERS.items():
            (self.folder / f"{user}.bashrc").write_text(line + "\n")
        for name, line in PYTHONS.items():
            (self.folder / f"{name}.python").write_text(f"#!/bin/sh\n{line}\n")

    def _start(self):
        self._write_files()
        limits = ["--ulimit=nofile=4096:4096", "--ulimit=nproc=4096:4096"]
        options = ["--network=host", "--hostname=sshd", f"--volume={self.folder}:/rig:ro", *limits]
        idle = ["sh", "-c", "while :; do sleep 1d & wait; done"]
        run_step([*PODMAN, "run", "--detach", f"--name={self.name}", *options, image(), *idle])
        steps = ["mkdir -p /run/sshd", "install -m 644 /rig/key.pub /etc/ssh/keys"]
        for user in USERS:
            steps.append(f"useradd -m -s /bin/bash -p '*' {user}")
            steps.append(f"cat /rig/{user}.bashrc >/home/{user}/.bashrc")
        steps += [f"install -D /rig/{name}.python /opt/{name}/python3" for name in PYTHONS]
        for first in range(0, len(self.addresses), _ADDRESSES_FOR_ONE_SSHD):
            own = self.addresses[first : first + _ADDRESSES_FOR_ONE_SSHD]
            listen = " ".join(f"-oListenAddress={address}" for address in own)
            steps.append(f"/usr/sbin/sshd -f /rig/sshd_config -E /var/log/sshd {listen}")
        self.run("\n".join(steps))
        deadline = time.monotonic() + 60
        while self.run("cat /var/log/sshd").count("Server listening") < len(self.addresses):
            if time.monotonic() > deadline:
                raise RuntimeError(self.run("cat /var/log/sshd"))
            time.sleep(0.2)
