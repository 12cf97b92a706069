"""Our playbooks inside a site's own, on hosts whose names Ansible treats specially."""

import json

import pytest

from tests.lab.cache import CHECKOUT
from tests.lab.container import Container
from tests.roles.running import ANSIBLES, ansible_playbook, only, play

pytestmark = [pytest.mark.rig, pytest.mark.slow]


@pytest.mark.parametrize("release", ANSIBLES)
def test_each_import_has_its_own_plan_and_summary(tmp_path, release):
    imports = [{"import_playbook": str(CHECKOUT / name)} for name in ("setup.yml", "undo.yml")]
    (tmp_path / "site.yml").write_text(json.dumps(imports))
    with Container() as node:
        dead = {"ansible_ssh_common_args": "-o ProxyCommand=/bin/false"}
        inventory = node.inventory_of(
            {"dead": dead, "127.0.0.1": node.host_variables(ansible_connection="ssh")}
        )
        how = {"fails": True, "program": ansible_playbook(release)}
        played = play(tmp_path / "site.yml", inventory, *only("access"), **how)
        assert played.output.count("1 changed, not checked: 127.0.0.1") == 2, played.output
        assert played.output.count("unreachable: dead") == 1
        assert node.run("ls /etc/sysctl.d").stdout.count("hwcheck") == 0
