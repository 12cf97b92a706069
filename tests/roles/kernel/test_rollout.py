"""The role on stand-in nodes: its order, its refusals and its undo. No kernel really boots here."""

import contextlib
from pathlib import Path

import pytest

from tests.lab import old_kernel
from tests.lab.old_node import FILES, MENU, RELEASE, old_node
from tests.lab.sources import sha256
from tests.roles.kernel.playing import play
from tests.roles.kernel.signing import new_signer

pytestmark = pytest.mark.rig
SETUP, UNDO = "playbooks/kernel.yml", "playbooks/undo_kernel.yml"
EFIVARS, SECURE_BOOT = "sys/firmware/efi/efivars", "SecureBoot-8be4df61-93ca-11d2-aa0d-00e098032b8c"


@pytest.fixture
def nodes(tmp_path):
    with contextlib.ExitStack() as stack:
        yield lambda count: [stack.enter_context(old_node(tmp_path)) for _ in range(count)]


@pytest.fixture
def run(tmp_path):
    wanted = old_kernel.asking_for(old_kernel.tarball(tmp_path))

    def run(playbook, nodes, *options, **variables):
        hosts = {f"n{number}": node.variables for number, node in enumerate(nodes)}
        return play(playbook, hosts, tmp_path, *options, **{**wanted, **variables})

    return run


def boot_files(node):
    return sorted(path.name for path in (node / "boot").iterdir())


def untouched_menu(node):
    return (node / "boot/grub/grub.conf").read_text() == MENU and (
        node / "etc/inittab"
    ).read_text() == FILES["etc/inittab"]


def test_one_build_serves_every_node_and_undo_removes_it(nodes, run):
    fleet = first, second = nodes(2)
    before = boot_files(first)

    planned = run(SETUP, fleet, "--check", hwcheck_kernel_reboot_ok=True)
    assert planned.ok and planned.says("would be installed"), planned
    assert boot_files(first) == before and not (first / "var/cache/hwcheck-kernel").exists()

    installed = run(SETUP, fleet)
    assert installed.ok and installed.says("has not been booted"), installed
    assert (first / "var/cache/hwcheck-kernel").exists()
    assert not (second / "var/cache/hwcheck-kernel").exists()
    assert all(untouched_menu(node) and not node.boots for node in fleet)

    booted = run(SETUP, fleet, hwcheck_kernel_reboot_ok=True)
    assert booted.ok and not booted.ran("Start the build"), booted
    assert first.release == second.release and first.release.startswith("2.6.9-prep-hwcheck.")
    assert "CONFIG_FROM_THE_NODE=y" in (second / f"boot/config-{second.release}").read_text()
    assert second.boots[0] - first.boots[0] > 3
    menu = (first / "boot/grub/grub.conf").read_text()
    assert f"kernel /hwcheck-vmlinuz-{first.release} ro root=LABEL=/ quiet\n" in menu

    # The node's own config is still that of its own kernel, so the key stays.
    again = run(SETUP, fleet, hwcheck_kernel_reboot_ok=True)
    assert again.ok and again.changed() == 0, again

    halfway = run(UNDO, fleet)
    assert halfway.ok and halfway.says("runs until the next reboot"), halfway
    assert untouched_menu(first) and (first / f"lib/modules/{first.release}").exists()

    undone = run(UNDO, fleet, hwcheck_kernel_reboot_ok=True, hwcheck_kernel_batch=2)
    assert undone.ok, undone
    for node in fleet:
        assert node.release == RELEASE and boot_files(node) == before
        assert not (node / "var/lib/hwcheck-kernel").exists()
        assert not list(node.root.glob("lib/modules/*hwcheck*"))


def test_a_bad_batch_goes_back_and_stops_the_rollout(nodes, run):
    fleet = panics, fails, good, waiting = nodes(4)
    (panics / "stand-in/panics").touch()
    (good / "healthy").touch()
    result = run(
        SETUP,
        fleet,
        hwcheck_kernel_reboot_ok=True,
        hwcheck_kernel_batch=3,
        hwcheck_kernel_verify_command="test -e /healthy || { echo no lustre; exit 7; }",
    )
    assert not result.ok
    assert result.says("did not boot") and result.says("(exit 7). no lustre"), result
    for node in (panics, fails):
        assert node.release == RELEASE and untouched_menu(node)
    assert "-hwcheck." in good.release and not (good / "etc/hwcheck-kernel-trial").exists()
    assert not waiting.boots and untouched_menu(waiting)


@pytest.mark.slow
def test_a_red_hat_kernel_update_neither_takes_the_default_nor_gets_lost(nodes, run):
    (node,) = fleet = nodes(1)
    menu, policy = node / "boot/grub/grub.conf", node / "etc/sysconfig/kernel"
    assert run(SETUP, fleet, hwcheck_kernel_reboot_ok=True).ok
    ours = node.release
    node.run("new-kernel-pkg 2.6.9-89.EL")
    node.run("shutdown")
    assert node.release == ours
    again = run(SETUP, fleet, hwcheck_kernel_reboot_ok=True)
    assert again.ok and again.changed() == 0, again

    # A default that was taken all the same is noticed before the node reboots into it.
    menu.write_text(menu.read_text().replace("\ndefault 1\n", "\ndefault 0\n"))
    mended = run(SETUP, fleet, hwcheck_kernel_reboot_ok=True)
    assert mended.ok and mended.changed(), mended
    node.run("shutdown")
    assert node.release == ours

    node.run("new-kernel-pkg 2.6.9-103.EL")
    undone = run(UNDO, fleet, hwcheck_kernel_reboot_ok=True)
    assert undone.ok and node.release == RELEASE, undone
    updates = "".join(
        f"title Update\nroot (hd0,0)\nkernel /vmlinuz-2.6.9-{n}.EL ro\n" for n in (103, 89)
    )
    expected = MENU.replace("default=1", "default=3").replace("title", f"{updates}title", 1)
    assert menu.read_text() == expected
    assert policy.read_text() == FILES["etc/sysconfig/kernel"]


@pytest.mark.slow
def test_a_node_that_hangs_is_reset_if_the_play_knows_how(nodes, run):
    fleet = resettable, broken, unknown = nodes(3)
    for node in fleet:
        (node / "stand-in/hangs").touch()
    resettable.variables["hwcheck_kernel_reset_command"] = resettable.command("shutdown")
    broken.variables["hwcheck_kernel_reset_command"] = "echo no route; exit 4"
    waits = {"hwcheck_kernel_boot_timeout": 1, "hwcheck_kernel_trial_timeout": 60}
    result = run(SETUP, fleet, hwcheck_kernel_reboot_ok=True, hwcheck_kernel_batch=3, **waits)
    assert not result.ok and result.says("did not boot"), result
    assert result.says("exited 4: no route") and result.says("If it hangs, reset it"), result
    assert resettable.release == RELEASE and untouched_menu(resettable)
    assert len(resettable.boots) == 1 and not broken.boots and not unknown.boots


def test_nodes_without_a_one_time_boot_are_refused_before_any_change(nodes, run):
    fleet = raid, lvm, diskless, lilo, stray = nodes(5)
    (raid / "stand-in/disk").write_text("/dev/md0 9 9 99999999\n")
    (lvm / "stand-in/disk").write_text("/dev/mapper/vg-root 9 9 99999999\n")
    (diskless / "stand-in/disk").write_text("server:/images/compute 9 9 99999999\n")
    (lilo / "boot/grub/grub.conf").unlink()
    (stray / "stand-in/osrelease").write_text("2.6.9-55.EL\n")
    result = run(SETUP, fleet, hwcheck_kernel_reboot_ok=True)
    assert not result.ok and result.changed() == 0
    reasons = ["LVM or RAID", "LVM or RAID", "diskless", "neither GRUB", "boots the running kernel"]
    for number, reason in enumerate(reasons):
        assert reason in result.split(f"fatal: [n{number}]")[1].split("fatal:")[0], result


def test_a_full_disk_is_named_and_left_as_it_was(nodes, run):
    fleet = _, full = nodes(2)
    (full / "stand-in/disk").write_text("/dev/sda1 9 9 2048\n")
    before = boot_files(full)
    result = run(SETUP, fleet)
    assert not result.ok and result.says("has 2 MB free"), result
    assert boot_files(full) == before


def test_an_option_that_did_not_take_stops_the_build(nodes, run):
    result = run(SETUP, nodes(1), hwcheck_kernel_options={"EXTRA": True, "TYPO": "m"})
    assert not result.ok and result.says("CONFIG_TYPO: asked for m, got n"), result
    assert not result.says("CONFIG_EXTRA:") and result.says("/build.log")


def test_a_source_with_another_checksum_is_not_sent(nodes, run):
    result = run(SETUP, nodes(1), hwcheck_kernel_source_sha256="0" * 64)
    assert not result.ok and result.says("has the SHA-256") and result.changed() == 0, result


PATCH = "--- a/init/Kconfig\n+++ b/init/Kconfig\n@@ -3 +3,2 @@\n config EXTRA\n+config PATCHED\n"


def test_a_given_config_and_a_patch_as_windows_saves_them(nodes, run, tmp_path):
    (tmp_path / "a b.patch").write_text(PATCH, "utf-8-sig", newline="\r\n")
    (tmp_path / "given").write_text("CONFIG_EXTRA=m\n", "utf-8-sig", newline="\r\n")
    (node,) = nodes(1)
    result = run(
        SETUP,
        [node],
        hwcheck_kernel_patches=[tmp_path / "a b.patch"],
        hwcheck_kernel_config=tmp_path / "given",
        hwcheck_kernel_options={"PATCHED": "y"},
    )
    assert result.ok, result
    (config,) = node.root.glob("boot/config-2.6.9-prep-hwcheck.*")
    assert config.read_text() == "CONFIG_EXTRA=m\nCONFIG_PATCHED=y\n"


@pytest.mark.slow
def test_suses_two_packages_make_one_tree_whose_modules_will_load(nodes, run, tmp_path):
    kconfig = "config SUSE_KERNEL_SUPPORTED\nconfig MODULE_SIG_KEY\nconfig EXTRA\n"
    source, devel = old_kernel.suse_packages(tmp_path / "suse", **{"init/Kconfig": kconfig})
    _, stale = old_kernel.suse_packages(tmp_path / "stale", release="0")
    fleet = node, _, mixed = nodes(3)
    for one, rest in (node, devel), (mixed, stale):
        one.variables.update(hwcheck_kernel_devel=rest, hwcheck_kernel_devel_sha256=sha256(rest))
    (node / f"boot/config-{RELEASE}").write_text(
        'CONFIG_SUSE_KERNEL_SUPPORTED=y\nCONFIG_MODULE_SIG_KEY=".gone.pem"\nCONFIG_EXTRA=y\n'
    )
    built, *refused = [run(SETUP, [one], **old_kernel.asking_for(source)) for one in fleet]
    assert built.ok, built
    (config,) = node.root.glob("boot/config-2.6.9-hwcheck.*")
    assert config.read_text() == "CONFIG_EXTRA=y\n"
    assert refused[0].says("and kernel-devel as hwcheck_kernel_devel"), refused[0]
    assert refused[1].says("no RPM of the source's version, 2.6.9-1"), refused[1]


def test_a_kernel_that_the_node_would_not_run_is_refused_before_it_is_built(nodes, run, tmp_path):
    fleet = unsigned, untrusted, unknown, fips, wrong_key, image = nodes(6)
    signer, other = new_signer(tmp_path), new_signer(tmp_path, "other")
    for node in unsigned, untrusted, unknown:
        (node / EFIVARS).mkdir(parents=True)
    for node in unsigned, untrusted:
        (node / EFIVARS / SECURE_BOOT).write_bytes(b"\6\0\0\0\1")
    untrusted.variables.update(signer)
    wrong_key.variables.update(
        signer, hwcheck_kernel_signing_key=other["hwcheck_kernel_signing_key"]
    )
    image.variables["hwcheck_node"] = {"target": "image"}
    (fips / "stand-in/cmdline").write_text("ro fips=1\n")
    for node, program in (fips, "dracut"), (unknown, "dmesg"):
        (node / "usr/bin" / program).write_text("#!/bin/sh\n")
        (node / "usr/bin" / program).chmod(0o755)
    result = run(SETUP, fleet, hwcheck_kernel_reboot_ok=True)
    assert not result.ok and result.changed() == 0 and not result.ran("Start the build")
    reasons = ["not be signed", "not trust", "Mount efivarfs", "FIPS", "not the key of", "An image"]
    for number, reason in enumerate(reasons):
        said = result.split(f"fatal: [n{number}]")[1].split("fatal:")[0]
        assert reason in " ".join(said.split()), result


def test_a_trial_that_was_cut_short_is_finished_by_the_next_play(nodes, run):
    (node,) = fleet = nodes(1)
    # Every later step refuses this record, so the node is left as a killed play leaves it.
    cut_off = "mv /var/lib/hwcheck-kernel/format /format; echo 2 >/var/lib/hwcheck-kernel/format"
    first = run(SETUP, fleet, hwcheck_kernel_reboot_ok=True, hwcheck_kernel_verify_command=cut_off)
    assert not first.ok and first.says("a later release of hwcheck"), first
    assert (node / "etc/hwcheck-kernel-trial").exists()
    (node / "format").replace(node / "var/lib/hwcheck-kernel/format")
    second = run(SETUP, fleet, hwcheck_kernel_reboot_ok=True)
    assert second.ok and len(node.boots) == 1, second
    assert "-hwcheck." in node.release and not (node / "etc/hwcheck-kernel-trial").exists()


def test_the_controller_is_not_rebooted_however_it_is_reached(nodes, run):
    fleet = other, head = nodes(2)
    (head / "stand-in/boot_id").write_text(Path("/proc/sys/kernel/random/boot_id").read_text())
    result = run(SETUP, fleet, hwcheck_kernel_reboot_ok=True, hwcheck_kernel_batch=2)
    assert not result.ok and result.says("cannot reboot itself"), result
    assert not head.boots and untouched_menu(head)
    assert "-hwcheck." in other.release
