"""A Debian container that boots systemd, and that Ansible reaches through real SSH."""

import json
import shlex
import shutil
import subprocess
import tempfile
import time
import uuid
from pathlib import Path

from tests.lab.cache import cached, need_programs, need_root
from tests.lab.debian import bootstrap, run_step

PODMAN = ["podman", "--runtime", "runc"]
BASE_PACKAGES = ("systemd", "systemd-sysv", "dbus", "openssh-server")
TREE_OPTIONS = (
    "--dpkgopt=force-unsafe-io",
    '--aptopt=Acquire::Languages "none"',
    "--dpkgopt=path-exclude=/usr/share/man/*",
    "--dpkgopt=path-exclude=/usr/share/locale/*",
    # SSH comes through `podman exec`, so nothing listens. The timers would disturb snapshots.
    '--customize-hook=chroot "$1" systemctl mask ssh.service ssh.socket getty.target'
    " apt-daily.timer apt-daily-upgrade.timer dpkg-db-backup.timer",
)


def root_tarball(suite="bookworm", packages=(), python=True):
    """The container's file system, which also serves as an unbooted image."""
    need_root("mmdebstrap and podman")
    wanted = sorted({*BASE_PACKAGES, *packages, *(["python3"] if python else [])})

    def build(folder):
        bootstrap(folder / "root.tar", suite, packages=wanted, options=TREE_OPTIONS)

    return cached(f"container-{suite}", (wanted, TREE_OPTIONS), build) / "root.tar"


def image(suite="bookworm", packages=(), python=True):
    need_programs("podman", "runc")
    tarball = root_tarball(suite, packages, python)
    name = f"localhost/hwcheck-{tarball.parent.name}"
    if subprocess.run([*PODMAN, "image", "exists", name]).returncode:
        run_step([*PODMAN, "import", "--quiet", tarball, name])
    return name


class Disposable:
    """A container and a folder for its files. Both go after `with`, or if `_start` fails."""

    def __init__(self, kind):
        need_programs("podman", "runc", "ssh", "ssh-keygen")
        self.name = f"hwcheck-{kind}-{uuid.uuid4().hex[:8]}"

    def __enter__(self):
        self.folder = Path(tempfile.mkdtemp(prefix="hwcheck-"))
        try:
            self._start()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_):
        subprocess.run([*PODMAN, "rm", "--force", "--time=0", self.name], capture_output=True)
        shutil.rmtree(self.folder, ignore_errors=True)

    def _start(self):
        raise NotImplementedError


class Container(Disposable):
    """`with Container("bookworm", packages=["make"]) as node:` boots one and removes it after.

    It has a network of its own, from which apt works; `network="none"` takes that away.
    `options` go to `podman run`. With `python=False` the node has no Python. `tarball` is a
    file system to boot in place of Debian's.
    """

    def __init__(
        self,
        suite="bookworm",
        packages=(),
        *,
        python=True,
        network="slirp4netns",
        options=(),
        tarball=None,
    ):
        super().__init__(suite)
        need_programs("slirp4netns")
        self.image = f"localhost/{self.name}" if tarball else image(suite, packages, python)
        self._tarball = tarball
        self._options = [f"--network={network}", *options]

    def __exit__(self, *_):
        super().__exit__()
        if self._tarball:
            subprocess.run([*PODMAN, "rmi", self.image], capture_output=True)

    def run(self, command, *, user="root", check=True, input=None, timeout=900):
        """Runs a shell command in the container and returns the CompletedProcess, as text."""
        done = subprocess.run(
            [*PODMAN, "exec", "--interactive", "--user", user, self.name, "sh", "-c", command],
            input=input or "",
            capture_output=True,
            text=True,
            errors="replace",
            timeout=timeout,
        )
        if check and done.returncode:
            raise RuntimeError(f"{command}\nexited {done.returncode}:\n{done.stdout}{done.stderr}")
        return done

    def put(self, source, target):
        """Copies a file or a folder into the container."""
        run_step([*PODMAN, "cp", source, f"{self.name}:{target}"])

    def write(self, path, text):
        path = shlex.quote(path)
        self.run(f'mkdir -p "$(dirname {path})" && cat >{path}', input=text)

    def inventory(self, **variables):
        """The path of an inventory whose one host, `node`, is this container."""
        return self.inventory_of({"node": self.host_variables(**variables)})

    def inventory_of(self, hosts):
        path = self.folder / f"inventory-{uuid.uuid4().hex[:8]}.json"
        path.write_text(json.dumps({"all": {"hosts": hosts}}))
        return path

    def host_variables(self, **variables):
        host = {"ansible_user": "root", "ansible_ssh_common_args": f"-F {self.ssh_config}"}
        return {**host, "ansible_host": self.name, **variables}

    def _start(self):
        self._boot()
        self._admit_ssh()

    def _boot(self):
        if self._tarball:
            run_step([*PODMAN, "import", "--quiet", self._tarball, self.image])
        limits = ["--ulimit=nofile=1024:1024", "--ulimit=nproc=4096:4096"]
        options = ["--detach", "--systemd=always", f"--name={self.name}", "--hostname=node"]
        run_step([*PODMAN, "run", *options, *limits, *self._options, self.image, "/sbin/init"])
        deadline = time.monotonic() + 180
        while time.monotonic() < deadline:
            state = self.run("systemctl is-system-running --wait", check=False).stdout.strip()
            if state in ("running", "degraded"):
                return
            time.sleep(0.3)
        raise RuntimeError(f"systemd did not come up in {self.name}: {state}")

    def _admit_ssh(self):
        key = self.folder / "key"
        run_step(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", key])
        self.write("/root/.ssh/authorized_keys", key.with_suffix(".pub").read_text())
        host_key = self.run("mkdir -p /run/sshd; cat /etc/ssh/ssh_host_ed25519_key.pub").stdout
        (self.folder / "known_hosts").write_text(f"{self.name} {host_key}")
        self.ssh_config = self.folder / "ssh_config"
        self.ssh_config.write_text(
            f"Host {self.name}\n"
            f"  User root\n"
            f"  IdentityFile {key}\n"
            f"  IdentitiesOnly yes\n"
            f"  UserKnownHostsFile {self.folder}/known_hosts\n"
            f"  ProxyCommand {shlex.join(PODMAN)} exec -i {self.name} /usr/sbin/sshd -i\n"
        )
