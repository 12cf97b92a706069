"""A Debian 12 node on an emulated x86 CPU: a real kernel, udev, tuned and Slurm, but no PMU.

The module `stand_in_hardware`, loaded at boot, gives it a powercap zone and a frequency driver.
"""

import shutil
from pathlib import Path

from tests.lab import full_node, node_image
from tests.lab.cache import cached, need_programs, need_root
from tests.lab.debian import bootstrap

KERNEL_ARGS = full_node.KERNEL_ARGS.replace("ttyAMA0", "ttyS0")
DRIVER = Path(__file__).with_name("stand_in_hardware.c")
PACKAGES = (
    "linux-image-cloud-amd64 linux-headers-cloud-amd64 make tiny-initramfs systemd systemd-sysv "
    "udev dbus procps openssh-server python3 tcsh munge slurmctld slurmd slurm-client tuned"
)
CUSTOMIZE = r"""
release=$(ls /lib/modules)
cd /tmp
echo 'obj-m = stand_in_hardware.o' >Kbuild
make -C "/lib/modules/$release/build" M=/tmp modules
cp stand_in_hardware.ko "/lib/modules/$release/"
depmod "$release"
echo stand_in_hardware >/etc/modules-load.d/lab.conf
systemctl disable munge slurmctld slurmd tuned
""" + node_image.CUSTOMIZE.replace("virtio_mmio", "virtio_pci")


def x86_image():
    need_root("the node's files belong to root")
    need_programs("mke2fs", "qemu-img", "ssh-keygen")
    return cached("x86-node", (PACKAGES, CUSTOMIZE, node_image.FILES, DRIVER.read_text()), build)


def build(folder):
    build_image(folder, PACKAGES, CUSTOMIZE, f"--customize-hook=copy-in {DRIVER} /tmp")


def build_image(folder, packages, customize, *hooks):
    tree, script = folder / "tree", folder / "customize.sh"
    script.write_text(customize)
    options = [
        "--dpkgopt=force-unsafe-io",
        "--dpkgopt=path-exclude=/usr/share/man/*/*",
        "--dpkgopt=path-exclude=/usr/share/locale/*",
        *hooks,
        f'--customize-hook=chroot "$1" sh -e <"{script}"',
    ]
    offline = ["env", "SYSTEMD_OFFLINE=1"]  # or pcp's script fails to reach systemd
    bootstrap(tree, arch="amd64", packages=packages.split(), options=options, prefix=offline)
    node_image.configure(tree, folder)
    node_image.pack(tree, folder)
    shutil.rmtree(tree)


class X86Node(full_node.FullNode):
    emulator = "qemu-system-x86_64"

    def _image(self):
        return x86_image()

    def _machine(self, drive, network):
        arguments = f"{KERNEL_ARGS} mitigations=off"
        return ["-cpu", "qemu64,+rdrand", "-append", arguments, *virtio_devices(drive, network)]


def virtio_devices(drive, network):
    return [
        *(("-drive", f"if=virtio,{drive}") if drive else ()),
        *("-netdev", f"{network},restrict=on"),
        *("-device", "virtio-net-pci,netdev=net,romfile="),
        *("-device", "virtio-rng-pci"),
    ]
