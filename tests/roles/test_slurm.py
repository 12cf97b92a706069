"""An undo under a real Slurm whose configuration still names the hooks."""

import pytest

from tests.lab.slurm import Cluster
from tests.roles.running import only, play

pytestmark = [pytest.mark.rig, pytest.mark.slow]

HOOKS = "Prolog=/etc/slurm/prolog.d/*\nEpilog=/etc/slurm/epilog.d/*\n"
LISTING = "find /etc/slurm /usr/local/sbin | sort"


def test_an_undo_drains_no_node_and_the_next_removes_what_it_had_to_leave():
    with Cluster() as cluster:
        before = cluster.run(LISTING).stdout
        play("setup.yml", cluster.inventory(), *only("access"), hwcheck_access_job_level="system")
        cluster.run("cat >>/etc/slurm/slurm.conf; scontrol reconfigure", input=HOOKS)
        assert play("undo.yml", cluster.inventory(), *only("access")).said("does nothing")
        assert "prolog.d" in cluster.run("scontrol show config").stdout
        for _ in range(2):  # the second comes after an epilog
            assert cluster.run("srun -w n1 hostname", user="alice", timeout=120).stdout == "n1\n"
        cluster.wait_for({"n1": "idle"})

        cluster.run("sed -i /log.d/d /etc/slurm/slurm.conf; scontrol reconfigure")
        play("undo.yml", cluster.inventory(), *only("access"))
        assert cluster.run(LISTING).stdout == before
