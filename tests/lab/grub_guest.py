"""An x86 Debian guest that boots from its own disk through real GRUB. It has no Python.

`grub2` runs systemd; `legacy` has GRUB 0.97 and System V init, like the systems that need perfctr.
"""

import contextlib
import os
import shlex
import shutil
import socket
import subprocess
import threading
import time

from tests.lab.cache import cached, need_programs, need_root
from tests.lab.debian import bootstrap, run_step

COMMON = ["linux-image-cloud-amd64", "openssh-server", "ifupdown", "udev", "zstd"]
PACKAGES = {
    "grub2": [*COMMON, "systemd-sysv", "grub-pc-bin", "grub2-common", "lvm2", "mdadm"],
    "legacy": [*COMMON, "sysvinit-core", "systemd-standalone-sysusers", "grub-legacy"],
}
ARGUMENTS = "console=ttyS0 net.ifnames=0 random.trust_cpu=on"
INSTALL_GRUB = {
    "grub2": "grub-install /dev/vda; update-grub",
    "legacy": f"""echo '(hd0) /dev/vda' >/boot/grub/device.map; grub-install /dev/vda; update-grub
        sed -i 's|^# kopt=.*|# kopt=root=/dev/vda1 ro {ARGUMENTS}|' /boot/grub/menu.lst
        sed -i 's|^timeout.*|timeout 1|' /boot/grub/menu.lst; update-grub""",
}
FILES = {
    "etc/hostname": "guest\n",
    "etc/fstab": "/dev/vda1 / ext4 defaults 0 0\n",
    "etc/network/interfaces": "auto eth0\niface eth0 inet static\n  address 10.0.2.15/24\n",
    "etc/default/grub": f'GRUB_TIMEOUT=1\nGRUB_TERMINAL=console\nGRUB_CMDLINE_LINUX="{ARGUMENTS}"\n'
    "GRUB_DISABLE_LINUX_UUID=true\n",
    # A small initramfs, since the guest makes one under emulation.
    "etc/initramfs-tools/conf.d/small": "MODULES=list\nRESUME=none\n",
    "etc/initramfs-tools/modules": "virtio_pci\nvirtio_blk\n",
    "etc/ssh/sshd_config.d/quick.conf": "UsePAM no\nKexAlgorithms curve25519-sha256\n",
}
SKIPPED = ["/usr/share/doc/*", "/usr/share/man/*", "/usr/share/locale/*"] + [
    f"/usr/share/initramfs-tools/hooks/{hook}" for hook in ("lvm2", "mdadm", "dmsetup", "fsck")
]
QEMU = [
    *("qemu-system-x86_64", "-m", "768", "-cpu", "qemu64,+rdrand"),
    *("-display", "none", "-monitor", "none"),
]
# Under emulation, udev and a distribution's services take most of each boot. This leaves the real
# init with one job: the network and sshd.
LIGHTEN = r"""set -e
cat >/etc/lab-start <<'END'
#!/bin/sh
PATH=/usr/sbin:/usr/bin
mount -o remount,rw /
mkdir -p /dev/pts /run/sshd
[ -e /dev/pts/ptmx ] || mount -t devpts devpts /dev/pts
modprobe virtio_net && ip address add 10.0.2.15/24 dev eth0 && ip link set eth0 up
exec /usr/sbin/sshd -D
END
chmod +x /etc/lab-start
if [ -f /etc/inittab ]; then
    printf '%s\n' id:2:initdefault: si::sysinit:/bin/true up:2:once:/etc/lab-start \
        'l6:6:wait:/bin/sh -c "sync; /sbin/reboot -f"' >/etc/inittab
else
    cd /usr/lib/systemd
    rm -rf system-generators/* /etc/systemd/system/*
    find system -mindepth 1 -maxdepth 1 ! -name '*.target' ! -name systemd-reboot.service \
        -exec rm -rf {} +
    printf '%s\n' [Service] ExecStart=/etc/lab-start >system/lab.service
    mkdir system/multi-user.target.wants
    ln -s ../lab.service system/multi-user.target.wants
    systemd-machine-id-setup
fi
cd /usr/share/initramfs-tools
rm -f hooks/udev hooks/thermal hooks/keymap hooks/resume scripts/*/udev scripts/*/mdadm
echo COMPRESSLEVEL=1 >>/etc/initramfs-tools/conf.d/small
mkinitramfs -o /boot/initrd.img-* $(ls /lib/modules)
sed -i 's/ console=ttyS0/& quiet cryptomgr.notests/' /boot/grub/grub.cfg /boot/grub/menu.lst || :
# The other guest runs the real mkinitramfs, which takes a minute. A stand-in will do here.
[ ! -f /etc/inittab ] ||
    printf '%s\n' '#!/bin/sh' 'cp /boot/initrd.img-* "$2"' >/usr/sbin/mkinitramfs
"""
PARTITION_START = 1 << 20


def image(kind):
    """The folder with the guest's `disk` and the `key` that opens it."""
    need_root("the guest's files belong to root")
    need_programs("qemu-system-x86_64", "qemu-img", "sfdisk", "mke2fs", "ssh", "ssh-keygen")
    recipe = (PACKAGES[kind], INSTALL_GRUB[kind], FILES, SKIPPED)
    stock = cached(f"x86-{kind}", recipe, lambda folder: _build(folder, kind))
    return cached(f"x86-{kind}-light", (recipe, LIGHTEN), lambda folder: _lighten(stock, folder))


def _lighten(stock, folder):
    run_step(["cp", "--sparse=always", "--preserve=mode", stock / "disk", stock / "key", folder])
    (folder / "root").mkdir()
    inside = f'mount -o loop,offset={PARTITION_START} disk root && chroot root sh -c "$0"'
    run_step(["unshare", "--mount", "sh", "-c", inside, LIGHTEN], cwd=folder)


def _build(folder, kind):
    tree = make_tree(folder, PACKAGES[kind], INSTALL_GRUB[kind])
    # GRUB 0.97 reads only the oldest form of the file system.
    make_disk(tree, "start=2048, bootable\n", "ext3" if kind == "legacy" else "ext4")


def make_tree(folder, packages, install_loader):
    """Returns a new Debian tree, which runs `install_loader` on its first boot."""
    tree, files = folder / "tree", folder / "files"
    run_step(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-C", "", "-f", folder / "key"])
    for name, text in {
        **FILES,
        "root/.ssh/authorized_keys": (folder / "key.pub").read_text(),
        "install-grub": "#!/bin/sh -e\nexport PATH=/usr/sbin:/usr/bin\nmkdir -p /boot/grub\n"
        f"{install_loader}\nrm /install-grub; echo GRUB-INSTALLED; sync\n"
        "echo u >/proc/sysrq-trigger; sleep 2\n",
    }.items():
        (files / name).parent.mkdir(parents=True, exist_ok=True)
        (files / name).write_text(text)
    (files / "install-grub").chmod(0o755)
    options = [
        f"--setup-hook=sync-in {files} /",
        "--dpkgopt=force-confold",
        *(f"--dpkgopt=path-exclude={pattern}" for pattern in SKIPPED),
    ]
    bootstrap(tree, arch="amd64", packages=packages, options=options)
    return tree


def make_disk(tree, partitions, form):
    """Turns the tree into the first partition of a `disk` beside it, and boots that once."""
    disk = tree.with_name("disk")
    run_step(["truncate", "--size=2400M", disk])
    run_step(["sfdisk", disk], input=partitions.encode())
    run_step(["mke2fs", "-t", form, "-d", tree, "-E", f"offset={PARTITION_START}", disk, "2G"])
    console = run_step(
        [
            *(*QEMU, "-no-reboot", "-nic", "none", "-serial", "stdio"),
            *("-drive", f"file={disk},format=raw,if=virtio"),
            *("-kernel", next(tree.glob("boot/vmlinuz-*"))),
            *("-initrd", next(tree.glob("boot/initrd.img-*"))),
            *("-append", f"{ARGUMENTS} root=/dev/vda1 rw quiet panic=1 init=/install-grub"),
        ],
        timeout=1200,
    )
    if "GRUB-INSTALLED" not in console:
        raise RuntimeError(f"GRUB was not installed:\n{console[-3000:]}")
    shutil.rmtree(tree)


class Guest:
    def __init__(self, key, port, console):
        self.port = port
        self.console = console
        self.reset_command = f"echo system_reset >{shlex.quote(str(console.parent))}/monitor.in"
        self.ssh_options = [
            *("-F", "/dev/null", "-i", str(key), "-o", "BatchMode=yes", "-o", "LogLevel=ERROR"),
            *("-o", "StrictHostKeyChecking=no", "-o", "UserKnownHostsFile=/dev/null"),
        ]
        self._ssh = ["ssh", *self.ssh_options, "-oConnectTimeout=30", f"-p{port}", "root@127.0.0.1"]

    @property
    def variables(self):
        """What an inventory needs to reach the guest."""
        return {
            "ansible_host": "127.0.0.1",
            "ansible_port": self.port,
            "ansible_user": "root",
            "ansible_become": False,
            "ansible_ssh_common_args": " ".join(self.ssh_options),
            "ansible_ssh_timeout": 30,
        }

    def run(self, command, **options):
        return run_step([*self._ssh, command], timeout=600, **options).strip()

    def fetch(self, command):
        """Returns what the command prints, as bytes."""
        return subprocess.check_output([*self._ssh, command], stdin=subprocess.DEVNULL, timeout=600)

    def wait(self, seconds=600):
        deadline = time.monotonic() + seconds
        while True:
            try:
                return self.run("true")
            except RuntimeError:
                if time.monotonic() > deadline:
                    raise
                time.sleep(2)

    def reboot(self):
        boot_id = "cat /proc/sys/kernel/random/boot_id"
        before = self.run(f"{boot_id}; (sleep 2; reboot) </dev/null >/dev/null 2>&1 &")
        for _ in range(300):
            time.sleep(2)
            with contextlib.suppress(RuntimeError):
                if self.run(boot_id) != before:
                    return
        raise RuntimeError("the guest did not come back")


@contextlib.contextmanager
def _powered(command):
    """Gives each boot a QEMU of its own.

    QEMU keeps its translations of the last kernel's code through a reset. GRUB copies the next
    kernel over that code byte by byte, and QEMU checks each byte against them: that can take hours.
    """
    off = threading.Event()

    def boot_again_and_again():
        while not off.is_set():
            with subprocess.Popen([*command, "-no-reboot"], stdin=subprocess.DEVNULL) as qemu:
                while qemu.poll() is None:
                    if off.wait(0.5):
                        qemu.kill()
                        return
            if qemu.returncode:
                return

    thread = threading.Thread(target=boot_again_and_again)
    thread.start()
    try:
        yield
    finally:
        off.set()
        thread.join()


@contextlib.contextmanager
def running(built, folder, firmware=()):
    """A fresh guest on the disk in `built`, reached through loopback. It cannot reach out."""
    disk, console = folder / "disk.qcow2", folder / "console.log"
    run_step(["qemu-img", "create", "-f", "qcow2", "-F", "raw", "-b", built / "disk", disk])
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    network = f"user,model=virtio-net-pci,restrict=on,hostfwd=tcp:127.0.0.1:{port}-:22"
    drive = f"file={disk},if=virtio,cache=unsafe"
    for end in ("in", "out"):
        os.mkfifo(folder / f"monitor.{end}")
    command = [
        *(*QEMU, "-drive", drive, "-nic", network, "-monitor", f"pipe:{folder}/monitor"),
        *("-chardev", f"file,id=console,path={console},append=on", "-serial", "chardev:console"),
        *firmware,
    ]
    with _powered(command):
        guest = Guest(built / "key", port, console)
        guest.wait()
        yield guest
