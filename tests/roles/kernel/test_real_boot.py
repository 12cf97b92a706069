"""Debian's real kernel source, patched and built by the role, and booted through real GRUB.

The tests of each guest run in order, and share it.
"""

import gzip
from pathlib import Path

import pytest

from tests.lab import grub_guest
from tests.lab.cache import CACHE, CHECKOUT, cached, need_files, need_programs
from tests.lab.debian import run_step
from tests.lab.old_kernel import asking_for
from tests.lab.sources import linux_package
from tests.roles.kernel.booting import SNAPSHOT, Lab

pytestmark = [pytest.mark.rig, pytest.mark.slow]
FILES = Path(__file__).parent / "files"

STUCK_INIT = r"""set -e
cat >/root/stuck <<'END'
#!/bin/sh
if grep -q lab.stuck /proc/cmdline; then echo init is stuck; while :; do sleep 999; done; fi
[ $$ != 1 ] || exec /lib/systemd/systemd
END
chmod +x /root/stuck
if [ -f /etc/inittab ]; then
    sed -i s,/bin/true,/root/stuck, /etc/inittab
    echo 'sed -i s,/root/stuck,/bin/true, /etc/inittab' >/root/mend-init
else
    ln -sf /root/stuck /sbin/init
    echo 'ln -sf /lib/systemd/systemd /sbin/init' >/root/mend-init
fi"""


def kept_kernels():
    """The role's cache. Both guests share it, until the scripts that build a kernel change."""
    scripts = sorted(CHECKOUT.glob("roles/kernel/files/build*.sh"))
    return cached("kernels", [path.read_text() for path in scripts], lambda folder: None)


def wanted():
    return {
        **asking_for(linux_package()),
        "hwcheck_kernel_patches": [FILES / "mark.patch"],
        "hwcheck_kernel_config": "tinyconfig",
        "hwcheck_kernel_fragments": [FILES / "small.config"],
        "hwcheck_kernel_make_arguments": ["CC=ccache gcc"],
        "hwcheck_kernel_cache": kept_kernels(),
        "hwcheck_kernel_verify_command": "grep 'by the role' /proc/patched",
    }


@pytest.fixture(scope="module", params=["grub2", "legacy"])
def lab(request, tmp_path_factory):
    need_programs("ccache", "gcc", "make", "flex", "bison", "bc", "cpio", "xz")
    need_files("/usr/include/libelf.h")
    folder = tmp_path_factory.mktemp(request.param)
    built = grub_guest.image(request.param)
    with pytest.MonkeyPatch.context() as patch, grub_guest.running(built, folder) as guest:
        patch.setenv("CCACHE_DIR", str(CACHE / "ccache"))
        yield Lab(guest, folder, wanted())


def test_a_kernel_that_fails_verification_leaves_the_node_on_the_old_one(lab):
    lab.is_rejected("(exit 3)", hwcheck_kernel_verify_command="exit 3")


def test_so_does_one_without_a_network(lab):
    lab.is_rejected(
        "may have no network",
        hwcheck_kernel_arguments=["module_blacklist=virtio_net"],
        hwcheck_kernel_trial_timeout=60,
    )


def test_so_does_one_on_which_init_gets_stuck(lab):
    """As systemd does without cgroups, or a boot script that waits at a prompt."""
    lab.guest.run(STUCK_INIT)
    try:
        lab.is_rejected(
            "No further node",
            hwcheck_kernel_arguments=["lab.stuck"],
            hwcheck_kernel_trial_timeout=60,
        )
    finally:
        lab.guest.run("sh /root/mend-init")
    assert "not accepted in time" in lab.console().partition("init is stuck")[2]


@pytest.mark.parametrize("lab", ["grub2"], indirect=True, scope="module")
def test_so_does_one_that_hangs_before_init_once_the_play_resets_it(lab):
    result = lab.is_rejected(
        "did not boot",
        hwcheck_kernel_arguments=["rootdelay=9999"],
        hwcheck_kernel_reset_command=lab.guest.reset_command,
        hwcheck_kernel_trial_timeout=60,
        hwcheck_kernel_boot_timeout=60,
    )
    assert result.says("Resetting it") and "rootdelay=9999" in lab.console()


def test_so_does_one_that_will_not_load(lab):
    lab.guest.run("cp /boot/hwcheck-vmlinuz-* /root/whole; echo no >$(ls /boot/hwcheck-vmlinuz-*)")
    try:
        lab.is_rejected("did not boot")
    finally:
        lab.guest.run("cp /root/whole /boot/hwcheck-vmlinuz-*")


def test_a_good_kernel_becomes_the_default(lab):
    arguments = ["site.list=a;b,$c", 'site.words="a b"']
    result = lab.play(hwcheck_kernel_arguments=arguments)
    assert result.ok, result
    release = lab.guest.run("uname -r")
    assert "-hwcheck." in release and lab.guest.run("cat /proc/patched") == "by the role"
    assert lab.guest.run("cat /proc/sys/kernel/panic") == "0"

    lab.guest.reboot()
    assert lab.guest.run("uname -r") == release
    booted_with = lab.guest.run("cat /proc/cmdline").split()
    assert arguments[0] in booted_with and "panic=10" not in booted_with
    assert not [word for word in booted_with if "trial" in word]

    again = lab.play(hwcheck_kernel_arguments=arguments)
    assert again.ok and again.changed() == 0 and not again.ran("Start the build"), again

    verified = lab.play("verify_kernel", hwcheck_kernel_arguments=arguments)
    assert verified.ok and verified.ran("See whether the node runs"), verified
    stale = lab.play("verify_kernel", hwcheck_kernel_arguments=arguments, hwcheck_kernel_patches=[])
    assert not stale.ok and stale.says("no kernel with the inventory's"), stale


def test_a_successor_that_panics_leaves_the_node_on_the_accepted_kernel(lab):
    assert "-hwcheck." in lab.guest.run("uname -r")
    lab.is_rejected("did not boot", hwcheck_kernel_patches=[FILES / "panic.patch"])
    assert "Kernel panic - not syncing: broken on purpose" in lab.console()


def test_undo_puts_back_every_file(lab):
    result = lab.play("undo_kernel")
    assert result.ok, result
    assert lab.guest.run("uname -r") == lab.stock
    assert lab.guest.run(SNAPSHOT).splitlines() == lab.before.splitlines()


@pytest.mark.parametrize("lab", ["grub2"], indirect=True, scope="module")
@pytest.mark.parametrize(
    "make_device",
    [
        "vgcreate vg $loop && lvcreate -Zn -L32M -n lv vg && vgmknodes && device=/dev/vg/lv",
        "device=/dev/md0 && mdadm --create $device --run --force --level=1 --raid-devices=1 $loop",
    ],
    ids=["lvm", "raid"],
)
def test_grub_state_on_lvm_or_raid_is_refused(lab, make_device):
    # The guest has no mke2fs.
    run_step(["mke2fs", "-F", "-t", "ext4", lab.folder / "empty", "24M"])
    lab.guest.run(
        f"""set -e; modprobe -a loop dm_mod raid1
        image=$(mktemp); truncate -s 64M $image; loop=$(losetup --show -f $image)
        {make_device}
        gzip -d >$device; mount $device /mnt; cp -R /boot/grub/. /mnt; umount /mnt
        mount $device /boot/grub""",
        input=gzip.compress((lab.folder / "empty").read_bytes()),
    )
    try:
        result = lab.play()
    finally:
        lab.guest.run("umount /boot/grub")
    assert not result.ok and result.says("on LVM or RAID") and result.changed() == 0, result
