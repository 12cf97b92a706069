"""perfctr's real source, rpmbuild and update-kernel, on a generated tree and stand-in nodes."""

import shutil
import subprocess

import pytest

from tests.lab import old_kernel, perfex
from tests.lab.cache import CHECKOUT
from tests.lab.old_node import MENU, RELEASE, old_node
from tests.lab.sources import PAPI_SHA256, perfctr_archive, perfctr_tree
from tests.roles.kernel.playing import play

pytestmark = pytest.mark.rig


def with_perfctr():
    return {
        "hwcheck_perfctr_enabled": True,
        "hwcheck_perfctr_source": perfctr_archive(),
        "hwcheck_perfctr_source_sha256": PAPI_SHA256,
        "hwcheck_perfctr_users": ["nobody"],
        "hwcheck_perfctr_make_arguments": ["CFLAGS=-O0"],
    }


def run(nodes, folder, source, **variables):
    return play(
        "playbooks/perfctr.yml",
        {f"n{number}": node.variables for number, node in enumerate(nodes)},
        folder,
        **old_kernel.asking_for(source),
        **with_perfctr(),
        **variables,
    )


def test_a_source_rpm_is_patched_and_kept_only_where_perfctr_counts(tmp_path):
    with old_node(tmp_path) as counts, old_node(tmp_path) as does_not:
        shutil.copy(perfex.programs() / "driver.so", counts / "usr/lib")
        (counts / "etc/ld.so.preload").write_text("/usr/lib/driver.so\n")
        result = run(
            [counts, does_not],
            tmp_path,
            old_kernel.source_rpm(tmp_path),
            hwcheck_kernel_rpm_target="i686",
            hwcheck_kernel_options={"TARGET_i686": "y"},
            hwcheck_kernel_reboot_ok=True,
            hwcheck_kernel_batch=2,
        )
        assert not result.ok and result.says("perfctr-no-driver"), result
        assert does_not.release == RELEASE and len(does_not.boots) == 2
        assert (does_not / "boot/grub/grub.conf").read_text() == MENU

        assert "\ndefault 0\n" in (counts / "boot/grub/grub.conf").read_text(), result
        config = (counts / f"boot/config-{counts.release}").read_text().split()
        assert {"CONFIG_PERFCTR=m", "CONFIG_PERFCTR_VIRTUAL=y", "CONFIG_PERFCTR_GLOBAL=y"} < {
            *config
        }
        assert (counts / f"lib/modules/{counts.release}/drivers/perfctr/Kconfig").exists()
        (log,) = counts.root.glob("var/cache/hwcheck-kernel/*/build.log")
        assert "Applying kernel source patch for 2.6.9-67.EL-redhat" in log.read_text()


@pytest.mark.parametrize(
    ("tree", "reasons"),
    [
        ({"CREDITS": "other lines\n" * 3000}, ["Hunk #1 FAILED", "does not fit Linux 2.6.9-67"]),
        ({"init/main.c": "no C\n"}, ["stopped at: compiling", "init/main.c:1:"]),
    ],
    ids=["hunk", "compile"],
)
def test_a_failed_step_stops_the_play_before_the_node_changes(tmp_path, tree, reasons):
    with old_node(tmp_path) as node:
        result = run([node], tmp_path, old_kernel.source_rpm(tmp_path, **tree))
        assert not result.ok and all(map(result.says, reasons)), result
        assert not list(node.root.glob("var/lib/hwcheck-*"))


def choose(version, override=""):
    script = f"""die() {{ echo "$*"; exit 1; }}
        . {CHECKOUT}/roles/perfctr/files/perfctr-patch.sh; choose_patch"""
    variables = {"PERFCTR": perfctr_tree(), "VERSION": version, "PERFCTR_PATCH": override}
    return subprocess.run(["/bin/sh", "-c", script], env=variables, capture_output=True, text=True)


@pytest.mark.parametrize(
    ("version", "override", "patch"),
    [
        ("2.6.32", "", "2.6.32"),
        ("2.6.32.71", "", "2.6.32"),
        ("2.6.8.1", "", "2.6.8.1"),
        ("2.6.9-67.0.4.EL.cern", "", "2.6.9-67.EL-redhat"),
        ("2.6.9-89.EL", "", "2.6.9-89.EL-redhat"),
        ("2.6.18-8.1.14.el5", "", "2.6.18-8.1.1.el5-redhat"),
        ("2.6.18-194.32.1.el5", "", "2.6.18-194.el5-redhat"),
        ("2.6.16.46-0.12", "", "2.6.16.46-0.12-suse"),
        ("2.6.9-103.EL", "2.6.9-89.EL-redhat", "2.6.9-89.EL-redhat"),
        ("2.6.9-103.EL", "2.6.9-89.0.19.EL-redhat", "2.6.9-89.EL-redhat"),
    ],
)
def test_the_patch_is_chosen(version, override, patch):
    assert choose(version, override).stdout == patch + "\n"


@pytest.mark.parametrize(
    ("version", "override"),
    [
        ("6.1.0", ""),
        ("2.4.37", ""),
        ("2.6.32-754.el6", ""),
        ("2.6.9-42.0.3.EL", ""),  # an alias of a patch that perfctr lacks
        ("2.6.32", "2.6.99"),
    ],
)
def test_other_kernels_are_refused_with_the_way_on(version, override):
    done = choose(version, override)
    assert done.returncode == 1
    for words in ("2.6.18-194.el5-redhat", "2.6.32", "hwcheck_perfctr_patch", "perf and PAPI"):
        assert words in done.stdout
