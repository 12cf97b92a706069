"""Builds the full Arm node's disk, kernel and initramfs."""

import shutil
from pathlib import Path

from tests.lab.binfmt import arm_prefix
from tests.lab.cache import cached, need_programs
from tests.lab.debian import bootstrap, run_step

PACKAGES = (
    "linux-image-cloud-arm64 tiny-initramfs systemd systemd-sysv udev dbus procps iproute2 "
    "openssh-server sudo python3 python3-apt linux-perf papi-tools sysstat numactl"
)

# Runs in the new tree, before it is cleaned.
CUSTOMIZE = r"""
set -eu
useradd --create-home --uid 1000 --shell /bin/bash --password '*' alice
systemctl enable systemd-networkd
# Under emulation these cost minutes, and would disturb a count.
systemctl mask apt-daily.timer apt-daily-upgrade.timer dpkg-db-backup.timer e2scrub_all.timer \
    e2scrub_reap.service fstrim.timer getty.target systemd-networkd-wait-online.service
rm -f /etc/update-motd.d/* /etc/ssh/ssh_host_*
mktirfs -o /boot/lab-initrd -m no -M no --include-modules=virtio_mmio,virtio_blk,virtio-rng \
    "$(ls /lib/modules)"
"""

ANSIBLE_PYTHON = "usr/local/bin/ansible-python"
BOOTED = "lab: the node is up"

FILES = {
    ANSIBLE_PYTHON: Path(__file__).with_name("ansible_python.py").read_text(),
    "etc/systemd/system/lab-booted.service": (
        "[Unit]\nAfter=multi-user.target\n"
        f"[Service]\nExecStart=/bin/sh -c 'echo {BOOTED} >/dev/console'\n"
    ),
    "etc/hostname": "node\n",
    "etc/hosts": "127.0.0.1 localhost node\n",
    "etc/fstab": "/dev/vda / ext4 defaults,noatime 0 0\n",
    "etc/default/locale": "LANG=C.UTF-8\n",
    # QEMU's user network has fixed addresses.
    "etc/resolv.conf": "nameserver 10.0.2.3\n",
    "etc/systemd/network/lab.network": (
        "[Match]\nType=ether\n[Network]\nAddress=10.0.2.15/24\nGateway=10.0.2.2\n"
        "LinkLocalAddressing=no\nIPv6AcceptRA=no\n"
    ),
    "etc/ssh/sshd_config.d/lab.conf": (
        "HostKey /etc/ssh/ssh_host_ed25519_key\nAuthorizedKeysFile /etc/ssh/lab_authorized_keys\n"
        "PasswordAuthentication no\nKexAlgorithms curve25519-sha256\nLoginGraceTime 0\n"
    ),
    "etc/apt/apt.conf.d/90lab": 'Acquire::Languages "none";\nAcquire::PDiffs "false";\n',
}


def node_image():
    """A folder with disk.qcow2, kernel, initrd, the key `client` and the host's `host.pub`."""
    return cached("full-node", (PACKAGES, CUSTOMIZE, FILES), build)


def build(folder):
    need_programs("mmdebstrap", "mke2fs", "qemu-img", "ssh-keygen")
    tree = folder / "tree"
    install(tree)
    configure(tree, folder)
    pack(tree, folder)
    shutil.rmtree(tree)


def install(tree):
    script = tree.with_name("customize.sh")
    script.write_text(CUSTOMIZE)
    options = [
        "--mode=unshare",
        "--skip=check/qemu",
        "--dpkgopt=force-unsafe-io",
        "--dpkgopt=path-exclude=/usr/share/man/*/*",
        "--dpkgopt=path-exclude=/usr/share/locale/*",
        f'--customize-hook=chroot "$1" sh <"{script}"',
    ]
    bootstrap(tree, arch="arm64", packages=PACKAGES.split(), options=options, prefix=arm_prefix())


def configure(tree, folder):
    for name, text in FILES.items():
        path = tree / name
        path.unlink(missing_ok=True)  # a link could lead out of the tree
        path.write_text(text)
    (tree / ANSIBLE_PYTHON).chmod(0o755)
    wanted = tree / "etc/systemd/system/multi-user.target.wants/lab-booted.service"
    wanted.symlink_to("../lab-booted.service")
    for key in ("client", "host"):
        run_step(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-C", key, "-f", folder / key])
    shutil.move(folder / "host", tree / "etc/ssh/ssh_host_ed25519_key")
    shutil.copy(folder / "host.pub", tree / "etc/ssh/ssh_host_ed25519_key.pub")
    shutil.copy(folder / "client.pub", tree / "etc/ssh/lab_authorized_keys")


def pack(tree, folder):
    (kernel,) = tree.glob("boot/vmlinuz-*")
    shutil.copy(kernel, folder / "kernel")
    shutil.move(tree / "boot/lab-initrd", folder / "initrd")
    raw = folder / "disk.raw"
    run_step(["mke2fs", "-q", "-t", "ext4", "-d", tree, raw, "4G"])
    run_step(["qemu-img", "convert", "-f", "raw", "-O", "qcow2", raw, folder / "disk.qcow2"])
    raw.unlink()
