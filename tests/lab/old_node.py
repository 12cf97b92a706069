"""A stand-in for a Red Hat Enterprise Linux 4 node, which cannot be had.

It is this machine's file system under a private overlay, so nothing that a role does reaches the
machine. GRUB, mkinitrd, a kernel update and the reboot are played by the scripts below.
"""

import contextlib
import subprocess
import uuid
from pathlib import Path

from tests.lab.cache import RigMissing, need_programs, need_root

RELEASE = "2.6.9-67.0.4.EL.cern"
MENU = f"""\
# grub.conf
default=1
timeout=5
title Newer, never booted
\troot (hd0,0)
\tkernel /vmlinuz-2.6.9-78.EL ro root=LABEL=/
title Scientific Linux ({RELEASE})
\troot (hd0,0)
\tkernel /vmlinuz-{RELEASE} ro root=LABEL=/ quiet
\tinitrd /initrd-{RELEASE}.img
"""
FILES = {
    "boot/grub/grub.conf": MENU,
    f"boot/vmlinuz-{RELEASE}": "stock\n",
    f"boot/config-{RELEASE}": "CONFIG_MODULES=y\nCONFIG_FROM_THE_NODE=y\n",
    "etc/inittab": "id:3:initdefault:\nsi::sysinit:/etc/rc.d/rc.sysinit\n",
    "etc/sysconfig/kernel": "UPDATEDEFAULT=yes\nDEFAULTKERNEL=kernel\n",
    "stand-in/osrelease": f"{RELEASE}\n",
    "stand-in/cmdline": "ro root=LABEL=/ quiet\n",
    "stand-in/panic": "0\n",
    "stand-in/misc": "",
    "stand-in/boots": "",
    "stand-in/disk": "/dev/sda1 9 9 99999999\n",
}
PROGRAMS = {
    "df": "echo Filesystem; cat /stand-in/disk",
    "depmod": "",
    "mkinitrd": 'echo "for $3" >"$2"',
    "grub": """case $(cat) in
        help*) echo 'savedefault [--stage2=STAGE2_FILE] [--default=DEFAULT] [--once]' ;;
        *--default=0\\ --once) echo 0 >/stand-in/once ;;
        *) rm -f /stand-in/once ;;
        esac""",
    # As grubby does it: the new entry goes first, and the default stays unless the policy says so.
    "new-kernel-pkg": r""". /etc/sysconfig/kernel
        touch /boot/vmlinuz-$1
        awk -v release=$1 -v takes="$UPDATEDEFAULT" '
            /^default/ { $0 = "default " (takes == "yes" ? 0 : substr($0, 9) + 1) }
            /^fallback/ { $0 = "fallback " substr($0, 10) + 1 }
            /^title/ && !n++ { print "title Update\nroot (hd0,0)\nkernel /vmlinuz-" release " ro" }
            { print }' /boot/grub/grub.conf >/boot/grub/new
        mv /boot/grub/new /boot/grub/grub.conf""",
    "shutdown": r"""menu=/boot/grub/grub.conf
        if [ -f /stand-in/hangs ]; then rm /stand-in/hangs /stand-in/once; exit; fi
        entry=$(sed -n 's/^default[= ]//p' $menu)
        [ -f /stand-in/once ] && [ ! -f /stand-in/panics ] && entry=$(cat /stand-in/once)
        rm -f /stand-in/once
        set -- $(awk -v n=$entry '$1 == "title" { i++ } $1 == "kernel" && i == n + 1' $menu)
        [ -f "/boot$2" ] || exit
        echo "${2#*vmlinuz-}" >/stand-in/osrelease
        shift 2
        echo "$*" >/stand-in/cmdline
        date +%s.%N >>/stand-in/boots
        cat /proc/sys/kernel/random/uuid >/stand-in/boot_id""",
}
SETUP = """set -e
mount -t overlay overlay -o lowerdir=/,upperdir=upper,workdir=work root
cd root
for name in grub-set-default grub-editenv grub2-editenv mkinitramfs dracut initctl; do
    rm -f usr/bin/$name usr/sbin/$name
done
rm -rf boot/* run/systemd
cp -R ../files/. .
for program in ../programs/*; do
    rm -f usr/bin/${program##*/} usr/sbin/${program##*/}
    cp $program usr/sbin
done
mount -t tmpfs -o mode=755 dev dev
cp -a /dev/null /dev/zero /dev/urandom dev
mount -t proc proc proc
for file in cmdline misc sys/kernel/osrelease sys/kernel/panic sys/kernel/random/boot_id; do
    mount --bind stand-in/${file##*/} proc/$file
done
exec chroot . sh -c 'echo up; exec cat'
"""


class OldNode:
    def __init__(self, pid):
        self.root = Path(f"/proc/{pid}/root")
        self.variables = {
            "ansible_connection": "stand_in",
            "ansible_host": str(pid),
            "ansible_become": False,
            "ansible_python_interpreter": "/no/python",
            "hwcheck_rollout_despite_jobs": True,  # it sees this machine's processes
        }

    def __truediv__(self, path):
        return self.root / path

    def command(self, text):
        """Shell text for this machine that runs `text` on the node."""
        return f"nsenter --target={self.variables['ansible_host']} -m -r -w {text}"

    def run(self, text):
        subprocess.run(["sh", "-c", self.command(text)], check=True)

    @property
    def release(self):
        return (self / "stand-in/osrelease").read_text().strip()

    @property
    def boots(self):
        """The time of each reboot."""
        return [float(time) for time in (self / "stand-in/boots").read_text().split()]


@contextlib.contextmanager
def old_node(parent):
    need_root("a private mount namespace")
    need_programs("unshare", "nsenter", "mount")
    folder = parent / f"node-{uuid.uuid4().hex[:8]}"
    for name in ("upper", "work", "root", "programs"):
        (folder / name).mkdir(parents=True)
    for name, text in {**FILES, "stand-in/boot_id": f"{uuid.uuid4()}\n"}.items():
        (folder / "files" / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / "files" / name).write_text(text)
    for name, script in PROGRAMS.items():
        (folder / "programs" / name).write_text(f"#!/bin/sh\n{script}\n")
        (folder / "programs" / name).chmod(0o755)
    with subprocess.Popen(
        ["unshare", "--mount", "--propagation=private", "sh", "-c", SETUP],
        cwd=folder,
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    ) as holder:
        if (said := holder.stdout.readline()) != "up\n":
            raise RigMissing(f"no overlay over this machine's root: {said}")
        yield OldNode(holder.pid)
