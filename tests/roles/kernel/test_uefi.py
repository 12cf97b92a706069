"""Trials under real UEFI firmware and real boot loaders, with a kernel that was built already.

The tests of each guest run in order, and share it.
"""

import contextlib

import pytest

from tests.lab import prebuilt_kernel, uefi_guest
from tests.lab.cache import need_programs
from tests.lab.old_kernel import asking_for
from tests.roles.kernel.booting import SNAPSHOT, Lab
from tests.roles.kernel.signing import new_signer

pytestmark = [pytest.mark.rig, pytest.mark.slow]

IMAGE = "$(ls /boot/hwcheck-vmlinuz-*)"
ARGUMENTS = {"hwcheck_kernel_arguments": ["site.list=a;b,$c"]}
# What a distribution's kernel update does to the menu, and how that is taken back.
UPDATES = {
    "blscfg": (
        """cd /boot/loader/entries; sed s/Stock/Update/ stock.conf >update.conf
        grub2-editenv /boot/efi/EFI/debian/grubenv set saved_entry=Update""",
        """rm /boot/loader/entries/update.conf
        grub2-editenv /boot/efi/EFI/debian/grubenv set saved_entry=Stock""",
    ),
    "systemd-boot": (
        "kernel-install add 9.9 /boot/vmlinuz-* /boot/initrd*",
        "kernel-install remove 9.9",
    ),
}


@contextlib.contextmanager
def new_lab(kind, folder, trusted=None):
    need_programs("make", "lz4", "sbattach", "sbsign")
    with uefi_guest.running(kind, folder, trusted) as guest:
        lab = Lab(guest, folder, asking_for(prebuilt_kernel.tarball(guest, folder)))
        lab.kind = kind
        yield lab


@pytest.fixture(scope="module", params=list(UPDATES))
def lab(request, tmp_path_factory):
    with new_lab(request.param, tmp_path_factory.mktemp(request.param)) as lab:
        yield lab


def test_a_kernel_that_panics_leaves_the_node_as_it_was(lab):
    lab.is_rejected("did not boot", hwcheck_kernel_arguments=["root=/dev/none", "rdinit=/none"])
    assert "Kernel panic" in lab.console()
    assert set(lab.before.splitlines()) <= set(lab.guest.run(SNAPSHOT).splitlines())


@pytest.mark.parametrize("lab", ["systemd-boot"], indirect=True, scope="module")
def test_so_does_one_that_will_not_load_with_a_reset_if_the_firmware_needs_one(lab):
    assert lab.play(hwcheck_kernel_reboot_ok=False).ok
    lab.guest.run(f"cp {IMAGE} /root/whole; truncate --size=100 {IMAGE}")
    try:
        lab.is_rejected(
            "did not boot",
            hwcheck_kernel_reset_command=lab.guest.reset_command,
            hwcheck_kernel_trial_timeout=60,
            hwcheck_kernel_boot_timeout=60,
        )
    finally:
        lab.guest.run(f"cp /root/whole {IMAGE}")


def test_a_good_kernel_becomes_the_default_and_outlasts_an_update(lab):
    result = lab.play(**ARGUMENTS)
    assert result.ok, result
    update, take_back = UPDATES[lab.kind]
    lab.guest.run(update)
    lab.guest.reboot()
    lab.guest.run(take_back)
    assert "-hwcheck." in lab.guest.run("test -d /sys/firmware/efi && uname -r")
    booted_with = lab.guest.run("cat /proc/cmdline")
    assert "site.list=a;b,$c" in booted_with and "trial" not in booted_with
    again = lab.play(**ARGUMENTS)
    assert again.ok and again.changed() == 0, again


@pytest.mark.parametrize("lab", ["systemd-boot"], indirect=True, scope="module")
def test_a_successor_that_fails_verification_leaves_the_node_on_that_kernel(lab):
    assert "-hwcheck." in lab.guest.run("uname -r")
    lab.is_rejected(
        "(exit 3)", hwcheck_kernel_options={"B": 1}, hwcheck_kernel_verify_command="exit 3"
    )
    assert lab.play("verify_kernel", **ARGUMENTS).ok


def test_undo_puts_back_every_file_and_variable(lab):
    lab.guest.run("umount /boot/efi")
    assert lab.play("undo_kernel").says("is out of reach")
    lab.guest.run("mount /dev/vda2 /boot/efi")
    undone = lab.play("undo_kernel")
    assert undone.ok and lab.guest.run("uname -r") == lab.stock, undone
    assert lab.guest.run(SNAPSHOT).splitlines() == lab.before.splitlines()


def test_secure_boot_takes_only_a_kernel_that_is_signed_by_an_enrolled_key(tmp_path):
    signer, stranger = new_signer(tmp_path), new_signer(tmp_path, "stranger")
    with new_lab("shim", tmp_path, signer["hwcheck_kernel_signing_certificate"]) as lab:
        guest = lab.guest
        for variables, reason in ({}, "would not be signed"), (stranger, "does not trust"):
            refused = lab.play(**variables)
            assert not refused.ok and refused.says(reason) and refused.changed() == 0, refused
        assert guest.run(SNAPSHOT) == lab.before and not (tmp_path / "build").exists()

        # Secure Boot is enforced: an image that was changed after signing does not load.
        installed = lab.play(**signer, hwcheck_kernel_reboot_ok=False)
        assert installed.ok, installed
        guest.run(f"cp {IMAGE} /root/whole; echo no | dd of={IMAGE} bs=1M seek=1 conv=notrunc")
        lab.is_rejected("did not boot", **signer)
        assert "bad shim signature" in lab.console()

        guest.run(f"cp /root/whole {IMAGE}")
        result = lab.play(**signer)
        assert result.ok and "-hwcheck." in guest.run("uname -r"), result
        assert "Secure boot enabled" in guest.run("dmesg")
