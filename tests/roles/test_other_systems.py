"""The oldest Ansible and Python, and a node that says it is Ubuntu."""

import subprocess

import pytest

from tests.lab.container import Container
from tests.lab.pythons import python, venv
from tests.roles.running import EVERYTHING, only, play
from tests.roles.snapshot import REMOVE_KEPT_PMCD_CONF, difference, snapshot
from tests.roles.staging import MAY_COUNT, stage_site

pytestmark = [pytest.mark.rig, pytest.mark.slow]


def test_ansible_2_16_provisions_a_node_whose_python_is_3_6():
    program = venv("3.11", "ansible-core>=2.16,<2.17").with_name("ansible-playbook")
    old = python("3.6").resolve()
    prefix = old.parents[1]
    # Its shared libraries are the host's, which is Debian 12 too.
    with Container(options=[*MAY_COUNT, f"--volume={prefix}:{prefix}:ro"]) as node:
        node.run(f"chmod a+x {' '.join(map(str, prefix.parents))}")
        node.run(f"ln -s {old} /usr/local/bin/python3")
        stage_site(node)
        assert node.run("python3 --version", user="alice").stdout.startswith("Python 3.6")
        assert "core 2.16" in subprocess.getoutput(f"{program} --version </dev/null")
        fresh = snapshot(node.run)
        inventory = node.inventory(ansible_python_interpreter=str(old))

        def run(playbook, *options):
            venv_python = {"hwcheck_site_venv_python": "/usr/bin/python3"}
            return play(playbook, inventory, *EVERYTHING, *options, program=program, **venv_python)

        assert run("setup.yml", "--check", "--diff").changed == 8
        assert run("setup.yml").said("msg: software-ready")
        assert run("setup.yml").changed == 0
        node.run("rm -rf /scratch/work/alice")
        run("undo.yml")
        node.run(REMOVE_KEPT_PMCD_CONF)
        assert difference(fresh, snapshot(node.run)) == []


UBUNTU = r"""set -e
rm /etc/os-release
printf 'ID=ubuntu\nID_LIKE=debian\nVERSION_ID="24.04"\n' >/etc/os-release
kernel=6.8.0-45-generic
mkdir -p /lib/modules/$kernel/kernel /var/repository
echo kernel/arch/x86/events/rapl.ko >/lib/modules/$kernel/modules.order
: >/lib/modules/$kernel/modules.dep
cd /var/repository
for name in linux-modules-extra-$kernel linux-tools-$kernel linux-tools-common linux-tools-generic
do
    mkdir -p /tmp/$name/DEBIAN
    printf 'Package: %s\nVersion: 1\nArchitecture: all\nMaintainer: m\nDescription: d\n' $name \
        >/tmp/$name/DEBIAN/control
    echo "#!/bin/sh
echo \$NEEDRESTART_SUSPEND >/run/needrestart
case $name in *extra*) cp /lib/modules/$kernel/modules.order /lib/modules/$kernel/modules.dep; esac
" | install /dev/stdin /tmp/$name/DEBIAN/postinst
    dpkg-deb --build /tmp/$name $name.deb
    dpkg-deb --field $name.deb >>Packages
    printf 'Filename: ./%s\nSize: %s\nSHA256: %.64s\n\n' \
        $name.deb $(stat -c %s $name.deb) "$(sha256sum $name.deb)" >>Packages
done
rm -f /etc/apt/sources.list.d/*
printf 'deb [trusted=yes] file:/var/%s ./\n' repository dead >/etc/apt/sources.list
"""


def test_ubuntus_kernel_packages_and_universe():
    """Debian stands in, with empty packages of Ubuntu's names in place of its repositories."""
    variables = {"hwcheck_access_energy": True}
    with Container(network="none") as node:
        node.run(UBUNTU)

        def kernel_packages():
            listed = node.run("dpkg-query -Wf '${Package}\n' | grep 6.8.0-45", check=False)
            return [name.partition("-6.8")[0] for name in listed.stdout.split()]

        refused = play("setup.yml", node.inventory(), fails=True, **variables)
        assert refused.said("has libpapi-dev, papi-tools. Enable universe: add-apt-repository")
        assert kernel_packages() == []
        roles = only("access", "perf")
        played = play("setup.yml", node.inventory(), *roles, **variables)
        assert played.said("The repository file:/var/dead ./ cannot be read")
        assert kernel_packages() == ["linux-modules-extra", "linux-tools"]
        assert node.run("cat /run/needrestart").stdout == "1\n"
        assert play("setup.yml", node.inventory(), *roles, **variables).changed == 0
        play("undo.yml", node.inventory(), *only("perf"))
        assert kernel_packages() == ["linux-modules-extra"]
        play("undo.yml", node.inventory())
        assert kernel_packages() == []
