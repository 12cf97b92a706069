"""A diskless cluster: a Debian 12 image in a folder, and the modelled nodes that boot it from RAM.

It stands in for Warewulf and xCAT, which are not packaged for Debian. As they do, it packs the
folder with cpio, and the node unpacks that as its root file system.
"""

import shutil

from tests.lab import node_image, x86_pmu
from tests.lab.cache import cached, need_programs, need_root
from tests.lab.debian import bootstrap, run_step
from tests.lab.pmu_node import QUICK_BOOT, PmuNode
from tests.lab.x86_guest import with_unpacked_kernel
from tests.lab.x86_node import KERNEL_ARGS, virtio_devices

# Nothing that the roles install.
PACKAGES = (
    "linux-image-amd64 tiny-initramfs systemd systemd-sysv udev dbus procps openssh-server python3"
)
# The node has 2 GB of memory, and a server has no use for these.
UNUSED_DRIVERS = "gpu media net/wireless net/ethernet scsi infiniband usb staging iio comedi hid"
SKIPPED = [
    *(f"/usr/share/{name}/*" for name in ("man/*", "locale", "doc")),
    *(f"/lib/modules/*/kernel/drivers/{name}/*" for name in UNUSED_DRIVERS.split()),
    *(f"/lib/modules/*/kernel/{name}/*" for name in ("sound", "fs", "net/netfilter")),
]
CUSTOMIZE = node_image.CUSTOMIZE.partition("mktirfs")[0] + "ln -s sbin/init /init\n"


def _build(folder):
    tree, script = folder / "tree", folder / "customize.sh"
    script.write_text(CUSTOMIZE)
    options = [
        "--dpkgopt=force-unsafe-io",
        *(f"--dpkgopt=path-exclude={pattern}" for pattern in SKIPPED),
        f'--customize-hook=chroot "$1" sh -e <"{script}"',
    ]
    bootstrap(tree, arch="amd64", packages=PACKAGES.split(), options=options)
    node_image.configure(tree, folder)
    (tree / "etc/fstab").write_text("")
    shutil.copy(next(tree.glob("boot/vmlinuz-*")), folder / "kernel")


def _stock():
    need_root("the image's files belong to root")
    need_programs("cpio", "ssh-keygen")
    return cached("diskless", (PACKAGES, SKIPPED, CUSTOMIZE, node_image.FILES), _build)


def new_image(root):
    """Makes the folder `root` an image that has not been set up. Its name server is the nodes'."""
    run_step(["cp", "--archive", _stock() / "tree", root])


def pack(root, archive, excludes):
    """Packs the image but for `excludes`, which are patterns for find, as in xCAT's lists."""
    tests = [word for pattern in excludes for word in ("!", "-path", pattern)]
    script = 'find . -xdev "$@" | cpio --quiet --create --format=newc >"$0"'
    run_step(["sh", "-c", script, archive, *tests], cwd=root)


class DisklessNode(PmuNode):
    def __init__(self, model, archive):
        super().__init__(model)
        self.archive = archive

    def _image(self):
        return with_unpacked_kernel(_stock())

    def _start(self, image, port):
        arguments = f"{KERNEL_ARGS} {x86_pmu.KERNEL_ARGS} {QUICK_BOOT}"
        self._qemu.start(
            self.emulator,
            *self._size(),
            *("-kernel", image / "kernel", "-initrd", self.archive),
            *("-append", arguments.replace("root=/dev/vda rootfstype=ext4", "rootfstype=tmpfs")),
            *virtio_devices(None, f"user,id=net,ipv6=off,hostfwd=tcp:127.0.0.1:{port}-:22"),
        )
