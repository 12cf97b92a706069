"""What the roles leave for the next boot, on staged files."""

import grp
import os
import subprocess

import jinja2
import pytest
import yaml

from plugins.module_utils import hwcheck_survey as survey
from plugins.module_utils.hwcheck_initramfs import stale_copies
from plugins.module_utils.hwcheck_paths import Line
from tests.lab.cache import CHECKOUT
from tests.roles.test_state import Machine
from tests.support import write_tree

ROLES = CHECKOUT / "roles"
QUIET = yaml.safe_load((ROLES / "quiet/tasks/main.yml").read_text())[-1]["hwcheck_state"]
OPEN = "[sysctl]\nkernel.perf_event_paranoid=-1 # for VTune"
TUNED = {
    "/etc/systemd/system/multi-user.target.wants/tuned.service": "",
    "/etc/tuned/active_profile": "hpc-compute site",
    "/etc/tuned/site/tuned.conf": "[main]\ninclude=site,base",
    "/etc/tuned/profiles/base/tuned.conf": OPEN,
    "/usr/lib/sysctl.d/50-vendor.conf": "kernel.perf_event_paranoid = 3",
}


@pytest.mark.parametrize(
    ("files", "value", "file"),
    [
        (TUNED, -1, "/etc/tuned/profiles/base/tuned.conf"),
        (
            {**TUNED, "/etc/sysctl.d/1.conf": "kernel.perf_event_paranoid=2"},
            2,
            "/etc/sysctl.d/1.conf",
        ),
        ({"/proc/cmdline": "ro sysctl.kernel.perf_event_paranoid=0"}, 0, "/proc/cmdline"),
    ],
)
def test_access_that_the_site_opens_elsewhere_is_found(tmp_path, files, value, file):
    assert survey.site_paranoid(str(write_tree(tmp_path, files))) == {"value": value, "file": file}


@pytest.mark.parametrize("is_local", [True, False])
def test_udev_gets_the_number_of_a_directorys_group(tmp_path, is_local):
    name = grp.getgrgid(0).gr_name
    root = write_tree(tmp_path, {"/etc/group": f"{name if is_local else 'other'}:x:0:"})
    rules = jinja2.Template((ROLES / "access/templates/udev.rules.j2").read_text()).render(
        hwcheck={"access": {"group": name, "energy": True, "msr": True}},
        hwcheck_node={"directory_gids": survey.directory_gids([name, "no such"], str(root))},
    )
    group = name if is_local else 0
    assert f"chgrp {group} " in rules and f'GROUP:="{group}"' in rules


def test_a_post_loaded_profile_that_has_taken_our_place_stays(tmp_path):
    machine, (line,) = Machine(tmp_path), QUIET["lines"]
    file = machine.root / "post_loaded_profile"
    file.write_text("")
    machine.converge((Line, file.name, {key: line[key] for key in ("pattern", "line")}))
    assert file.read_text() == "hwcheck\n"
    file.write_text("theirs\n")
    assert machine.converge() == [] and file.read_text() == "theirs\n"


@pytest.mark.parametrize("mode", ["auto", "manual"])
def test_only_our_word_joins_and_leaves_the_active_profiles(tmp_path, mode):
    write_tree(tmp_path, {"/etc/tuned/active_profile": "", "/etc/tuned/profile_mode": mode})
    active, facts = tmp_path / "etc/tuned/active_profile", survey.tuned(str(tmp_path))

    def step(part):
        script = jinja2.Template(QUIET["steps"][0][part]).render(quiet_tuned=facts)
        return subprocess.call(["sh", "-ec", script.replace("/etc/", f"{tmp_path}/etc/")]) == 0

    def state():
        return active.read_text(), active.with_name("profile_mode").read_text().strip()

    active.write_text("a hwcheck-site\n")
    assert not step("test") and step("apply") and step("test")
    assert state() == ("a hwcheck-site hwcheck\n", "manual")
    active.write_text("b hwcheck c\n")
    assert step("revert") and state() == ("b c\n", mode)


def test_our_unit_neither_fails_nor_waits_for_a_script_that_may_start_slurmd():
    lines = (ROLES / "quiet/files/hwcheck-quiet.service").read_text().splitlines()
    assert all("=-/" in line for line in lines if line.startswith("Exec"))
    assert not any("local" in line for line in lines if line.startswith("After="))


def test_an_initramfs_that_keeps_a_removed_sysctl_file_is_named(tmp_path, monkeypatch):
    ours = "/etc/sysctl.d/99-zz-hwcheck.conf"
    images = {"/boot/initramfs-1.img": "etc/sysctl.conf", "/boot/initramfs-2.img": ours[1:]}
    write_tree(tmp_path, {**images, "/bin/lsinitrd": '#!/bin/sh\ncat "$1"'})  # A stand-in.
    (tmp_path / "bin/lsinitrd").chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}/bin:{os.environ['PATH']}")
    (warning,) = stale_copies([f"file {ours}", "group hwcheck"], str(tmp_path))
    assert f"initramfs-2.img has a copy of {ours}" in warning
    write_tree(tmp_path, {ours: "rewritten"})
    assert not list(stale_copies([f"file {ours}"], str(tmp_path)))
