"""Runs a command for which Arm programs are executable, leaving the host's binfmt_misc alone."""

import ctypes
import os
import subprocess
import sys
from pathlib import Path

from tests.lab.cache import CHECKOUT, RigMissing, need_programs, need_root

BINFMT = Path("/proc/sys/fs/binfmt_misc")
RULE = Path("/usr/lib/binfmt.d/qemu-aarch64.conf")
CLONE_NEWNS, CLONE_NEWUSER = 0x20000, 0x10000000


def arm_prefix():
    """The words to put before a command that has to run arm64 programs as root."""
    need_root("installing packages into the node's image")
    host_rule = BINFMT / "qemu-aarch64"
    if os.uname().machine == "aarch64" or (host_rule.exists() and is_usable(host_rule)):
        return []
    need_programs("qemu-aarch64-static")
    prefix = ["env", f"PYTHONPATH={CHECKOUT}", sys.executable, "-m", "tests.lab.binfmt"]
    trial = subprocess.run([*prefix, "true"], capture_output=True, text=True)
    if trial.returncode:
        raise RigMissing(
            "cannot run arm64 programs. Use Linux 6.7 or later with user namespaces, or register "
            f"qemu-user-static with `systemctl restart systemd-binfmt` ({trial.stderr.strip()})"
        )
    return prefix


def is_usable(rule):
    """Only a rule with the F flag finds its interpreter from inside a chroot."""
    lines = rule.read_text().splitlines()
    return lines[0] == "enabled" and any(x.startswith("flags:") and "F" in x for x in lines)


def enter_user_namespace():
    """Every id maps to itself, which only a process outside the namespace may arrange."""
    entered, tell = os.pipe()
    mapper = os.fork()
    if mapper == 0:
        os.close(tell)
        if os.read(entered, 1):
            for name in ("uid_map", "gid_map"):
                Path(f"/proc/{os.getppid()}/{name}").write_text("0 0 65536")
        os._exit(0)
    if ctypes.CDLL(None, use_errno=True).unshare(CLONE_NEWUSER | CLONE_NEWNS):
        sys.exit(f"unshare: {os.strerror(ctypes.get_errno())}")
    os.write(tell, b"!")
    if os.waitpid(mapper, 0)[1]:
        sys.exit("cannot map ids into a user namespace")


def main(command):
    enter_user_namespace()
    # Before Linux 6.7 a user namespace may not mount this, so the host's is never reached.
    if subprocess.run(["mount", "-t", "binfmt_misc", "binfmt_misc", BINFMT]).returncode:
        sys.exit(1)
    (BINFMT / "register").write_text(RULE.read_text().strip())
    os.execvp(command[0], command)


if __name__ == "__main__":
    main(sys.argv[1:])
