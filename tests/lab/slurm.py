"""A real Slurm in one container: slurmctld, munge and the compute nodes n1, n2 and n3.

with Cluster(files={"/hwcheck": packed}) as cluster:
    print(cluster.run("/hwcheck --via slurm --slurm-args=-N3", user="alice").stdout)

The container itself is the login node, `node`. Each slurmd has a host name of its own, and all
share one kernel and one file system. There is no PMU unless the host has one.
"""

import contextlib
import time

from tests.lab.container import Container

NODES = ("n1", "n2", "n3")
PACKAGES = ("munge", "slurmctld", "slurmd", "slurm-client", "iproute2", "procps")
CONFIG = """\
ClusterName=lab
SlurmctldHost=node(127.0.0.2)
SlurmUser=slurm
StateSaveLocation=/var/lib/slurm/slurmctld
SlurmctldPidFile=/run/slurmctld.pid
SlurmctldLogFile=/var/log/slurm/slurmctld.log
SlurmdSpoolDir=/var/lib/slurm/slurmd/%n
SlurmdPidFile=/run/slurmd-%n.pid
SlurmdLogFile=/var/log/slurm/%n.log
SlurmdParameters=config_overrides
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
SelectType=select/cons_tres
MpiDefault=none
ReturnToService=2
MessageTimeout=60
NodeName=n[1-3] NodeHostname=n[1-3] NodeAddr=127.0.0.2 Port=[17001-17003] CPUs=2
PartitionName=all Nodes=n[1-3] Default=YES
"""
# glibc resolves nothing on a machine whose only address is 127.0.0.1.
START_CONTROLLER = """
set -e
ip addr add 127.0.0.2/8 dev lo
echo '127.0.0.2 node n1 n2 n3' >>/etc/hosts
useradd --create-home --shell /bin/bash alice
systemctl start munge
systemctl restart slurmctld
"""
START_NODES = """
set -e
for name in n1 n2 n3; do
    mkdir -p /var/lib/slurm/slurmd/$name
    systemd-run --quiet --unit=slurmd-$name \\
        unshare --uts sh -c "hostname $name && exec slurmd -D -N $name"
done
"""
# The image's munge key is the same in each container.
START_SPLIT_NODE = """
set -e
useradd --create-home --shell /bin/bash alice
mkdir -p /var/lib/slurm/slurmd/{name}
systemctl restart munge slurmd
"""


class Cluster(Container):
    """`config` adds lines to slurm.conf. `files` maps paths in the container to the host's."""

    def __init__(self, config="", files=None, packages=()):
        # SYS_ADMIN is for the host names, and also lets perf_event_open through the filter.
        options = ["--cap-add=NET_ADMIN,SYS_ADMIN"]
        super().__init__(packages=(*PACKAGES, *packages), network="none", options=options)
        self._config, self._files = config, files or {}

    def __enter__(self):
        super().__enter__()
        try:
            for target, source in self._files.items():
                self.put(source, target)
            self._start_slurm()
            self.wait_for(dict.fromkeys(NODES, "idle"))
        except BaseException:
            self.__exit__()
            raise
        return self

    def _start_slurm(self):
        self.write("/etc/slurm/slurm.conf", CONFIG + self._config)
        self.run(START_CONTROLLER + START_NODES)

    def states(self):
        lines = self.run("sinfo --noheader --Node --format='%N %t'", check=False).stdout
        return dict(line.split() for line in lines.splitlines())

    def wait_for(self, states, seconds=180):
        deadline = time.monotonic() + seconds
        while not states.items() <= (now := self.states()).items():
            if time.monotonic() > deadline:
                logs = self.run("tail -n 15 /var/log/slurm/*.log", check=False).stdout
                raise RuntimeError(f"Slurm's nodes are {now}, not {states}:\n{logs}")
            time.sleep(1)


class ComputeNode(Container):
    """A node with a file system and processes of its own, on the network of a `SplitCluster`."""

    def __init__(self, login, hostname):
        options = [f"--hostname={hostname}"]
        super().__init__(packages=PACKAGES, network=f"container:{login.name}", options=options)


class SplitCluster(Cluster):
    """The same nodes, each in a container: `cluster.nodes["n1"]`, whose host name is host-n1.

    n1's and n2's slurmd find their names from their host names. n3's is told with -N.
    """

    def __init__(self, config=""):
        super().__init__(config)
        self.nodes, self._stack = {}, contextlib.ExitStack()

    def __exit__(self, *_):
        self._stack.close()
        super().__exit__()

    def _start_slurm(self):
        config = (CONFIG + self._config).replace("Hostname=n[1-3]", "Hostname=host-n[1-2],other")
        self.write("/etc/slurm/slurm.conf", config)
        self.run(START_CONTROLLER)
        for name in NODES:
            node = self.nodes[name] = self._stack.enter_context(ComputeNode(self, f"host-{name}"))
            node.write("/etc/slurm/slurm.conf", config)
            node.write("/etc/default/slurmd", "SLURMD_OPTIONS=-Nn3\n" if name == "n3" else "")
            node.run(START_SPLIT_NODE.format(name=name))
