"""A Debian 12 node on an emulated x86 CPU: a real kernel, udev and Slurm, but no PMU.

The module `stand_in_hardware`, loaded at boot, gives it a powercap zone and a frequency driver.
"""

import shutil
from pathlib import Path

from tests.lab import node_image
from tests.lab.cache import cached, need_programs, need_root
from tests.lab.debian import bootstrap
from tests.lab.full_node import KERNEL_ARGS, FullNode

DRIVER = Path(__file__).with_name("stand_in_hardware.c")
PACKAGES = (
    "linux-image-cloud-amd64 linux-headers-cloud-amd64 make tiny-initramfs systemd systemd-sysv "
    "udev dbus procps openssh-server python3 tcsh munge slurmctld slurmd slurm-client"
)
CUSTOMIZE = r"""
release=$(ls /lib/modules)
cd /tmp
echo 'obj-m = stand_in_hardware.o' >Kbuild
make -C "/lib/modules/$release/build" M=/tmp modules
cp stand_in_hardware.ko "/lib/modules/$release/"
depmod "$release"
echo stand_in_hardware >/etc/modules-load.d/lab.conf
systemctl disable munge slurmctld slurmd
""" + node_image.CUSTOMIZE.replace("virtio_mmio", "virtio_pci")


def x86_image():
    need_root("the node's files belong to root")
    need_programs("mke2fs", "qemu-img", "ssh-keygen")
    return cached("x86-node", (PACKAGES, CUSTOMIZE, node_image.FILES, DRIVER.read_text()), build)


def build(folder):
    tree, script = folder / "tree", folder / "customize.sh"
    script.write_text(CUSTOMIZE)
    options = [
        "--dpkgopt=force-unsafe-io",
        "--dpkgopt=path-exclude=/usr/share/man/*/*",
        "--dpkgopt=path-exclude=/usr/share/locale/*",
        f"--customize-hook=copy-in {DRIVER} /tmp",
        f'--customize-hook=chroot "$1" sh -e <"{script}"',
    ]
    bootstrap(tree, arch="amd64", packages=PACKAGES.split(), options=options)
    node_image.configure(tree, folder)
    node_image.pack(tree, folder)
    shutil.rmtree(tree)


class X86Node(FullNode):
    emulator = "qemu-system-x86_64"

    def _image(self):
        return x86_image()

    def _machine(self, drive, network):
        arguments = KERNEL_ARGS.replace("ttyAMA0", "ttyS0") + " mitigations=off"
        return [
            *("-cpu", "qemu64,+rdrand", "-append", arguments),
            *("-drive", f"if=virtio,{drive}", "-netdev", f"{network},restrict=on"),
            *("-device", "virtio-net-pci,netdev=net,romfile="),
            *("-device", "virtio-rng-pci"),
        ]
