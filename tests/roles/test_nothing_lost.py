"""In containers: two nodes with one volume, an admin's later packages, and a dead file system."""

import json

import pytest

from tests.lab.container import Container
from tests.roles.running import only, play

pytestmark = [pytest.mark.rig, pytest.mark.slow]

# A FUSE mount, as CVMFS is, whose daemon never answers.
HANG = """systemd-run --quiet sh -c 'exec 3<>/dev/fuse
mount -i -t fuse -o fd=3,rootmode=40000,user_id=0,group_id=0,allow_other dead /cvmfs; sleep 9999'
until grep -q /cvmfs /proc/mounts; do sleep 1; done
"""
LATER = r"""set -e
mkdir -p /tmp/later/DEBIAN
printf 'Package: later\nVersion: 1\nArchitecture: all\nMaintainer: m\nDescription: d\n' \
    >/tmp/later/DEBIAN/control
echo 'Recommends: numactl' >>/tmp/later/DEBIAN/control
dpkg-deb --build /tmp/later
dpkg --install /tmp/later.deb
apt-get install -y libsensors5
apt-get install -y --no-install-recommends tree
apt-mark auto tree
echo HISTORY=365 >>/etc/sysstat/sysstat
"""


def test_shared_modulefiles_go_with_the_last_node_and_the_venv_stays(tmp_path):
    shared = tmp_path / "shared"
    shared.mkdir(0o755)
    volume = [f"--volume={shared}:/sw"]
    variables = {
        "hwcheck_site_enabled": True,
        "hwcheck_site_venv": "/sw/python/venv",
        "hwcheck_site_modulefiles_folder": "/sw/modules",
        "hwcheck_site_modulefiles": [{"name": f"tool/{number}"} for number in range(10)],
    }
    with Container(options=volume) as one, Container(options=volume) as other:
        hosts = {
            name: json.loads(node.inventory().read_text())["all"]["hosts"]["node"]
            for name, node in {"one": one, "other": other}.items()
        }
        inventory = tmp_path / "inventory.json"
        at_once = {"hwcheck_rollout_canaries": 0, "hwcheck_rollout_batch": 2}
        inventory.write_text(json.dumps({"all": {"hosts": hosts, "vars": at_once}}))
        play("setup.yml", inventory, *only("site"), **variables)
        assert play("setup.yml", inventory, *only("site"), **variables).changed == 0
        assert play("undo.yml", inventory, "--limit=one").said("/sw/python/venv stays")
        other.run("/sw/python/venv/bin/pip --version")
        assert len(list(shared.glob("modules/tool/[0-9].lua"))) == 10
        assert play("undo.yml", inventory).said("remove it with: rm -r /sw/python/venv")
        other.run("/sw/python/venv/bin/pip --version && rm -r /sw/python/venv")
        assert list(shared.rglob("*")) == [shared / "python"]


def test_undo_leaves_what_the_admin_has_installed_asked_for_or_edited():
    with Container() as node:
        play("setup.yml", node.inventory(), *only("sysstat"))
        node.run(LATER)
        assert play("undo.yml", node.inventory()).said("These stay")
        installed = node.run("dpkg-query -W -f '${Package}\n'").stdout.split()
        assert {"later", "numactl", "libsensors5", "tree"} <= set(installed)
        assert "sysstat" not in installed
        node.run("grep HISTORY=365 /var/lib/hwcheck/kept/sysstat.*")


def test_undo_keeps_the_admins_version_of_pmcd_conf():
    conf = "/etc/pcp/pmcd/pmcd.conf"
    with Container() as node:
        play("setup.yml", node.inventory(), *only("pcp"), hwcheck_pcp_enabled=True)
        # The agent's Remove takes the second edit away before the package goes.
        node.run(f"echo '# a note' >>{conf}; sed -i 's/^perfevent.*/& -U root/' {conf}")
        edited = node.run(f"grep -q 'U root' {conf} && cat {conf}").stdout
        assert play("undo.yml", node.inventory()).said("see /var/lib/hwcheck/kept/pmcd.conf.")
        assert (
            node.run(f"test ! -e {conf} && cat /var/lib/hwcheck/kept/pmcd.conf.*").stdout == edited
        )


def test_history_on_a_mount_of_its_own_keeps_its_package(tmp_path):
    with Container(options=[f"--volume={tmp_path}:/var/log/sysstat"]) as node:
        play("setup.yml", node.inventory(), *only("sysstat"))
        (tmp_path / "sa01").write_text("history")
        assert play("undo.yml", node.inventory()).said("sysstat stays")
        assert (tmp_path / "sa01").read_text() == "history"


def test_a_hung_cvmfs_hangs_no_shell():
    variables = {
        "hwcheck_site_enabled": True,
        "hwcheck_site_path": ["/srv/first", "/cvmfs/bin", "/srv/last"],
        "hwcheck_site_env": {"NOTE": "set"},
        "hwcheck_site_work_areas": [{"path": "/srv/work", "variable": "WORK", "per_user": True}],
        "hwcheck_site_cms_sw_dir": "/cvmfs/cms",
        "hwcheck_site_cms_path": "/opt/cms",
        "hwcheck_site_cms_scram_arch": "el9_amd64_gcc12",
        "hwcheck_site_cms_name": "T3_XX_Lab",
    }
    shells = ("bash -l", "dash -l", "tcsh -l", "BASH_ENV=/etc/hwcheck/batch.sh bash -eu")
    with Container(options=["--device=/dev/fuse", "--cap-add=SYS_ADMIN"]) as node:
        node.run("useradd -m alice; apt-get update; apt-get install -y tcsh")
        node.write("/cvmfs/cms/cmsset_default.sh", "export SOURCED=yes\n")
        node.write("/cvmfs/cms/cmsset_default.csh", "setenv SOURCED yes\n")
        play("setup.yml", node.inventory(), *only("site"), **variables)

        def start(shell):
            node.run("rm -rf /srv/work/alice")
            done = node.run(shell, user="alice", input="printenv\n", timeout=120)
            node.run("test -d /srv/work/alice")
            return dict(line.partition("=")[::2] for line in done.stdout.splitlines()), done.stderr

        for shell in shells:
            env, said = start(shell)
            assert (env["SOURCED"], said) == ("yes", ""), shell
            assert env["PATH"].startswith("/srv/first:/cvmfs/bin:/srv/last:")
        node.run(HANG)
        for shell in shells:
            env, said = start(shell)
            assert (env["NOTE"], env.get("SOURCED")) == ("set", None), shell
            assert env["PATH"].startswith("/srv/first:/srv/last:")
            assert [line.split()[1] for line in said.splitlines()] == ["/cvmfs/cms", "/cvmfs/bin"]
