"""Reaches an unbooted image, a folder on the controller."""

import os
import shutil
import subprocess
from typing import Any

from ansible.errors import AnsibleConnectionFailure, AnsibleError  # type: ignore[import-untyped]
from ansible.plugins.connection import ConnectionBase  # type: ignore[import-untyped]

DOCUMENTATION = """
name: hwcheck_chroot
short_description: Run tasks in an unbooted image
description:
  - Each task runs in a chroot with mount and process namespaces of its own. No mount or daemon
    outlives it, and the build host's kernel settings are read-only.
  - It guards against accidents, not against an image that is not to be trusted.
author: The hwcheck authors
extends_documentation_fragment:
  - connection_pipelining
options:
  root:
    description: The image's root folder.
    vars:
      - name: inventory_hostname
      - name: ansible_host
"""

ENTER = r"""
set -e
cd "$1"
mount --bind . . && cd "$1"
mount -t proc -o ro proc proc
mount -t tmpfs -o mode=755 tmpfs run
mkdir -m 1777 run/lock
mount -t tmpfs -o mode=755 tmpfs dev
for device in null zero full random urandom tty; do
    touch dev/$device && mount --bind /dev/$device dev/$device
done
mkdir -m 1777 dev/shm
ln -s /proc/self/fd dev/fd
ln -s fd/0 dev/stdin && ln -s fd/1 dev/stdout && ln -s fd/2 dev/stderr
# Not exec: process 1 stays outside, which is how programs tell that they are in a chroot.
chroot . /bin/sh -c "$2"
exit $?
"""
ENVIRONMENT = {
    "PATH": "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin",
    "HOME": "/root",
}


class Connection(ConnectionBase):  # type: ignore[misc]
    transport = "hwcheck_chroot"
    has_pipelining = True
    has_tty = False
    default_user = "root"
    _connected: bool

    def _connect(self) -> "Connection":
        self._root = os.path.realpath(self.get_option("root"))
        if os.geteuid() != 0:
            raise AnsibleConnectionFailure("Only root can enter an image.")
        mount_points = [os.path.join(self._root, name) for name in ("proc", "run", "dev")]
        if self._root == "/" or not all(map(is_real_folder, mount_points)):
            raise AnsibleConnectionFailure(
                f"{self._root} is no image: a folder other than / with proc, run and dev in it."
            )
        if not shutil.which("unshare", path=ENVIRONMENT["PATH"]):
            raise AnsibleConnectionFailure("Entering an image needs unshare, from util-linux.")
        self._connected = True
        return self

    def exec_command(
        self, cmd: str, in_data: bytes | None = None, sudoable: bool = True
    ) -> tuple[int, bytes, bytes]:
        super().exec_command(cmd, in_data=in_data, sudoable=sudoable)
        private = ["unshare", "--mount", "--pid", "--fork", "--propagation=private"]
        done = subprocess.run(
            [*private, "sh", "-c", ENTER, "sh", self._root, cmd],
            input=in_data or b"",
            capture_output=True,
            env=ENVIRONMENT,
        )
        return done.returncode, done.stdout, done.stderr

    # Through the chroot, so that the image's absolute links stay inside it.
    def put_file(self, in_path: str, out_path: str) -> None:
        with open(in_path, "rb") as source:
            self._transfer(f"cat >{self._shell.quote(out_path)}", source.read())

    def fetch_file(self, in_path: str, out_path: str) -> None:
        content = self._transfer(f"cat <{self._shell.quote(in_path)}", b"")
        with open(out_path, "wb") as target:
            target.write(content)

    def _transfer(self, command: str, content: bytes) -> Any:
        status, output, errors = self.exec_command(command, content)
        if status:
            raise AnsibleError(
                f"`{command}` failed in the image: {errors.decode(errors='replace')}"
            )
        return output

    def close(self) -> None:
        self._connected = False


def is_real_folder(path: str) -> bool:
    return os.path.isdir(path) and not os.path.islink(path)
