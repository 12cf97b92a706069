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
  - Names resolve as on the build host, and its proxy settings apply. Neither stays in the image.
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
  mounts:
    description: Files and folders of the build host that tasks see, read-only, at the same paths.
    type: list
    elements: str
    default: []
    vars:
      - name: ansible_image_mounts
"""

ENTER = r"""
set -e
root=$1 command=$2
shift 2
mount --bind "$root" "$root" && cd "$root"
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

# lend SOURCE PATH: the image's links lead to places in the image, as resolv.conf's does into /run.
lend() {
    target=.$(chroot . readlink -m "$2")
    case $target in ./run/*) mkdir -p "${target%/*}" ;; esac
    if [ ! -e "$target" ]; then
        if [ -d "$1" ]; then mkdir "$target"; else touch "$target"; fi
        echo "$target" >>run/.made
    fi
    mount --bind -o ro "$1" "$target"
}
touch run/.made
trap 'tac run/.made | while read -r made; do umount -l "$made"; rm -d "$made"; done' EXIT
# The image's name server is often the nodes' own, or none. A mirror may be only in /etc/hosts.
[ ! -f /etc/resolv.conf ] || lend /etc/resolv.conf /etc/resolv.conf
{ chroot . cat /etc/hosts; echo; cat /etc/hosts; } >run/.hosts 2>/dev/null || :
chmod 644 run/.hosts
lend run/.hosts /etc/hosts
for path; do lend "$path" "$path"; done

# Not exec: process 1 stays outside, which is how programs tell that they are in a chroot.
chroot . /bin/sh -c "$command"
"""
ENVIRONMENT = {
    "PATH": "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin",
    "HOME": "/root",
}
PROXIES = ("http_proxy", "https_proxy", "no_proxy")
# Where Warewulf and xCAT keep the root, in an image's folder.
INNER_ROOTS = ("rootfs", "rootimg")


class Connection(ConnectionBase):  # type: ignore[misc]
    transport = "hwcheck_chroot"
    has_pipelining = True
    has_tty = False
    default_user = "root"
    _connected: bool

    def _connect(self) -> "Connection":
        if os.geteuid() != 0:
            raise AnsibleConnectionFailure("Only root can enter an image.")
        self._root = find_root(self.get_option("root"))
        for path in self.get_option("mounts"):
            if not os.path.isabs(path) or not os.path.exists(path):
                raise AnsibleConnectionFailure(f"ansible_image_mounts: this machine has no {path}.")
        if not shutil.which("unshare", path=ENVIRONMENT["PATH"]):
            raise AnsibleConnectionFailure("Entering an image needs unshare, from util-linux.")
        self._connected = True
        return self

    def exec_command(
        self, cmd: str, in_data: bytes | None = None, sudoable: bool = True
    ) -> tuple[int, bytes, bytes]:
        super().exec_command(cmd, in_data=in_data, sudoable=sudoable)
        private = ["unshare", "--mount", "--pid", "--fork", "--propagation=private"]
        proxies = {name: value for name, value in os.environ.items() if name.lower() in PROXIES}
        done = subprocess.run(
            [*private, "sh", "-c", ENTER, "sh", self._root, cmd, *self.get_option("mounts")],
            input=in_data or b"",
            capture_output=True,
            env={**ENVIRONMENT, **proxies},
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


def find_root(folder: str) -> str:
    """Returns the image's root: the folder itself, or the one that Warewulf or xCAT has in it."""
    for inner in ("", *INNER_ROOTS):
        root = os.path.realpath(os.path.join(folder, inner))
        mount_points = [os.path.join(root, name) for name in ("proc", "run", "dev")]
        if root != "/" and all(map(is_real_folder, mount_points)):
            marker = os.path.join(os.path.dirname(root), "readonly")
            if os.path.basename(root) == "rootfs" and os.path.exists(marker):
                raise AnsibleConnectionFailure(f"{marker} marks the image as read-only. Copy it.")
            return root
    raise AnsibleConnectionFailure(
        f"{folder} is no image: a folder other than / with proc, run and dev in it."
    )


def is_real_folder(path: str) -> bool:
    return os.path.isdir(path) and not os.path.islink(path)
