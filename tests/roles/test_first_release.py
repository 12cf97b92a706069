"""A Debian node that release 0.1.0 has set up, with every role but `hooks`."""

import pytest

from tests.lab.container import Container
from tests.roles.first_release import first_release
from tests.roles.running import EVERYTHING, play
from tests.roles.snapshot import REMOVE_KEPT_PMCD_CONF, difference, snapshot
from tests.roles.staging import MAY_COUNT, stage_site

pytestmark = [pytest.mark.rig, pytest.mark.slow]


@pytest.mark.parametrize("upgraded", [False, True], ids=["as it is", "set up again"])
def test_it_is_undone(upgraded):
    with Container(options=MAY_COUNT) as node:
        stage_site(node)
        fresh = snapshot(node.run)
        assert play("setup.yml", node.inventory(), *EVERYTHING, cwd=first_release()).changed
        if upgraded:
            assert play("setup.yml", node.inventory(), *EVERYTHING).said("software-ready")
        node.run("rm -rf /scratch/work/alice")
        play("undo.yml", node.inventory())
        node.run(REMOVE_KEPT_PMCD_CONF)
        left = difference(fresh, snapshot(node.run))
        assert not left, "\n".join(left[-40:])
