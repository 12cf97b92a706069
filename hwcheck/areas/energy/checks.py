"""The checks of the area `energy`."""

from hwcheck.engine.context import Check


def _check(name: str, proves: str, *needs: Check) -> Check:
    """Returns a check that is optional until the spec, or the default, asks for its subject."""
    return Check(f"energy.{name}", proves, needs, optional=True, on_host=True)


SOURCE = _check("source", "The node lists energy counters")
SUM = _check("sum", "Which counters of a route may be added together", SOURCE)
ACCESS = _check("access", "This user can read energy by some route", SOURCE)
COVERAGE = _check("coverage", "A domain is listed, for every socket", SOURCE)
DOMAIN = _check("domain", "A domain rises under load at a plausible power, on every socket", ACCESS)
ROUTE = _check(
    "route",
    "This user can read the spec's domains by a route; by default the route's main domain",
    SOURCE,
)
AGREEMENT = _check("agreement", "The routes give the same power for a domain", ACCESS)
LOAD = _check("load", "A loaded socket draws more than an idle one (with --thorough)", ACCESS)
WRAP = _check("wrap", "How long until a counter wraps", ACCESS)
ADDED = _check("added", "The zones that the job adds up do not overlap", ACCESS)
SLURM = _check("slurm", "Slurm charges the job what the counters give", ACCESS)
WHOLE_NODE = _check("whole-node", "The job has every CPU whose energy is counted", SOURCE)
UNPRIVILEGED = _check(
    "unprivileged", "Users other than root may read energy (checked only as root)", ACCESS
)
