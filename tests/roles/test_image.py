"""The chroot recipe: an unbooted image is provisioned, and then boots with its services."""

import json
import subprocess
from pathlib import Path

import pytest

from tests.lab.container import Container, root_tarball
from tests.lab.debian import run_step
from tests.roles.running import play
from tests.roles.snapshot import difference, snapshot

pytestmark = [pytest.mark.rig, pytest.mark.slow]

VARIABLES = {
    "hwcheck_access_level": "system",
    "hwcheck_access_energy": True,
    "hwcheck_access_users": ["daemon"],
    "hwcheck_pcp_enabled": True,
    "hwcheck_quiet_enabled": True,
}
HOST_SETTINGS = [
    "/proc/sys/kernel/perf_event_paranoid",
    "/sys/kernel/mm/transparent_hugepage/enabled",
]


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    root = tmp_path_factory.mktemp("image")
    run_step(["tar", "-xpf", root_tarball(), "-C", root, "--exclude=./dev/?*"])
    yield root
    run_step(["rm", "-rf", "--one-file-system", root])


def on_image(playbook, root, **options):
    return play(playbook, "inventory/image.yml", ansible_host=str(root), **VARIABLES, **options)


def files(root):
    def run(text):
        quiet = text.replace("2>/dev/null", "2>&-")  # the image has no /dev
        return subprocess.run(["chroot", root, "sh", "-c", quiet], capture_output=True, text=True)

    return snapshot(run)


def host_settings():
    return [Path(path).read_text() for path in HOST_SETTINGS if Path(path).exists()]


def test_an_image_is_provisioned_boots_and_is_undone(root, tmp_path):
    fresh, host = files(root), host_settings()
    assert on_image("setup.yml", root).said("msg: software-ready")
    assert on_image("setup.yml", root).changed == 0

    assert host_settings() == host
    assert str(root) not in Path("/proc/self/mountinfo").read_text()
    kernel = run_step(["uname", "-r"]).strip()
    search = ["grep", "-rlF", kernel, root / "etc", root / "var/lib/hwcheck", root / "var/log"]
    assert subprocess.run(search, capture_output=True, text=True).stdout == ""
    assert "paranoid = 0" in (root / "etc/sysctl.d/99-zz-hwcheck.conf").read_text()

    run_step(["tar", "-cf", tmp_path / "image.tar", "-C", root, "."])
    with Container(tarball=tmp_path / "image.tar") as booted:
        booted.run("systemctl is-active pmcd sysstat-collect.timer")
        wait = "for try in $(seq 120); do grep ^perfevent $PMCD_CONF && exit; sleep 1; done; false"
        booted.run(f"PMCD_CONF=/etc/pcp/pmcd/pmcd.conf; {wait}")

    on_image("undo.yml", root)
    assert difference(fresh, files(root)) == []


def test_a_folder_that_is_no_image_is_refused(tmp_path):
    assert on_image("setup.yml", tmp_path, fails=True).said("is no image")
    assert not list(tmp_path.iterdir())


def test_a_read_only_image_of_warewulfs_is_refused(tmp_path):
    for name in ("proc", "run", "dev"):
        (tmp_path / "rootfs" / name).mkdir(parents=True)
    (tmp_path / "readonly").touch()
    assert on_image("setup.yml", tmp_path, fails=True).said("marks the image as read-only")


@pytest.mark.parametrize(
    "make",
    ["echo nameserver 192.0.2.1 >", "ln -s /run/systemd/resolve/stub-resolv.conf", "true"],
    ids=["own", "link", "none"],
)
def test_tasks_get_the_hosts_names_and_folders_and_the_image_keeps_its_own(root, tmp_path, make):
    lent = tmp_path / "a repository"
    lent.mkdir()
    (lent / "package").write_text("from the host\n")
    (root / tmp_path.relative_to("/")).mkdir(parents=True)
    run_step(["sh", "-c", f"rm -f etc/resolv.conf; {make} etc/resolv.conf"], cwd=root)
    state = ["sh", "-c", f"ls -Al --full-time etc/resolv.conf etc/hosts .{tmp_path} run; true"]
    before = run_step(state, cwd=root)
    task = f"cat /etc/resolv.conf /etc/hosts '{lent}/package'; echo $no_proxy; ! touch '{lent}/x'"
    look = {"hosts": "all", "gather_facts": False, "tasks": [{"ansible.builtin.raw": task}]}
    (tmp_path / "look.yml").write_text(json.dumps([look]))
    options = {"ansible_image_mounts": [str(lent)], "env": {"no_proxy": "mirror.example"}}
    played = play(
        tmp_path / "look.yml", "inventory/image.yml", "-v", ansible_host=str(root), **options
    )
    for name in ("/etc/resolv.conf", "/etc/hosts"):
        assert played.said(Path(name).read_text().split()[-1])
    assert played.said("from the host") and played.said("mirror.example")
    assert run_step(state, cwd=root) == before
