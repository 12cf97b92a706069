"""RAPL through the perfevent agent: a sum over its instances must be the node's energy."""

from hwcheck import TYPE_CHECKING
from hwcheck.checks.outcome import Fix, Outcome, failed, passed, warned
from hwcheck.checks.pcp import causes
from hwcheck.node import facts
from hwcheck.text import counted, listed

if TYPE_CHECKING:
    from hwcheck.checks.pcp.hosts import Host


def is_energy(name: str) -> bool:
    """A socket's energy. The platform's (psys) has one counter for the whole machine."""
    lower = name.lower()
    is_rapl = "rapl" in lower or ".power.energy" in lower
    is_value = lower.startswith("perfevent.hwcounters.") and lower.endswith(".value")
    return is_rapl and is_value and "psys" not in lower and "thermal" not in lower


def must_rise(name: str) -> bool:
    """Other domains read 0 on CPUs that lack them."""
    return "pkg" in name.lower() or "package_energy" in name.lower()


def judge_instances(host: "Host", instances: "list[str]", sockets: "int | None") -> Outcome:
    """`sockets` is the spec's figure for other hosts, since pmcd does not tell theirs."""
    seen = f"has {counted(len(instances), 'instance')} ({listed(instances)})"
    is_here = host.name in (None, "localhost", host.node.name)
    cpus_by_socket = facts.sockets(host.node) if is_here else {}
    sockets = len(cpus_by_socket) or sockets
    if sockets is None:
        return _judge_without_sockets(host, len(instances), seen)
    if len(instances) != sockets:
        return failed(causes.PCP_RAPL_INSTANCES, f"{seen} for {counted(sockets, 'socket')}")
    for socket, cpus in cpus_by_socket.items():
        if not any(f"cpu{cpu}" in instances for cpu in cpus):
            return failed(causes.PCP_RAPL_INSTANCES, f"{seen}, and none on socket {socket}")
    return passed(f"{seen}, one for each socket")


def _judge_without_sockets(host: "Host", instances: int, seen: str) -> Outcome:
    numa_nodes = host.number("hinv.nnode") or 1
    if instances == host.number("hinv.ncpu") and instances > numa_nodes:
        return failed(causes.PCP_RAPL_INSTANCES, f"{seen}, one for each CPU")
    if instances == numa_nodes <= 2:
        return passed(f"{seen}, one for each NUMA node; sockets not verified", verified=False)
    summary = f"{seen} on {counted(numa_nodes, 'NUMA node')}, and its sockets are not known"
    return warned(causes.PCP_RAPL_INSTANCES, summary, Fix("State them: sockets = N under [pcp]."))
