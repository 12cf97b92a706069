"""What Slurm says about this machine."""

from hwcheck import TYPE_CHECKING
from hwcheck.node import processes

if TYPE_CHECKING:
    from hwcheck.node import Node


def is_login_node(node: "Node") -> bool:
    """True only if Slurm answers and does not list this machine among its compute nodes."""
    # slurmd sets this; an allocation's shell on the login node has only SLURM_JOB_ID.
    if not node.live or "SLURMD_NODENAME" in node.env:
        return False
    sinfo = node.which("sinfo")
    if not sinfo or "slurmd" in processes.names(node).values():
        return False
    # SINFO_PARTITION and its like would hide nodes.
    env = {name: value for name, value in node.env.items() if not name.startswith("SINFO_")}
    answer = node.run(
        [sinfo, "--all", "--noheader", "--Node", "--format=%N %n"], env=env, seconds=5
    )
    names = {name.partition(".")[0].lower() for name in answer.stdout.split()}
    return answer.status == 0 and bool(names) and node.name.partition(".")[0].lower() not in names
