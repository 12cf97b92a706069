"""Whether the energy that Slurm charges a job is what the counters give."""

from typing import Dict, List, Tuple

from hwcheck.engine.outcome import Fix, Outcome, StopCheck, absent, failed, passed, unknown
from hwcheck.node import Node, energy
from hwcheck.node.energy import PERF, POWERCAP, job_step
from hwcheck.node.system import facts
from hwcheck.proofs.energy import causes
from hwcheck.proofs.energy.access import Routes
from hwcheck.text import shorten

_MAX_SECONDS = 20
_NO_PLUGIN = ("none", "(null)", "")
_IN_A_STEP = Fix(user="Run hwcheck in the batch script, or under srun with one node.")


def judge_slurm(found: Routes, seconds: float) -> Outcome:
    node = found.node
    step, plugins = _own_step(node), _plugins(node)
    for setting in ("AcctGatherEnergyType", "JobAcctGatherType"):
        if plugins.get(setting, "") in _NO_PLUGIN:
            return absent(causes.SLURM_ENERGY_OFF, f"Slurm has no {setting}")
    if plugins["AcctGatherEnergyType"] != "rapl":
        summary = f"Slurm's plugin is {plugins['AcctGatherEnergyType']}; only rapl can be compared"
        return unknown(causes.SLURM_ENERGY_UNTRIED, summary)
    route, counters = _packages_and_memory(found)
    seen = node.probe(
        job_step.compare, step, min(seconds, _MAX_SECONDS), node=node, counters=counters
    )
    return _judge(seen, route, plugins.get("AcctGatherProfileType", "") not in _NO_PLUGIN)


def _packages_and_memory(found: Routes) -> Tuple[str, List[energy.Counter]]:
    """Returns a route and the counters that Slurm's plugin would add up: packages and memory."""
    sockets = list(facts.sockets(found.node))
    for route in (route for route in found.readable if route in (POWERCAP, PERF)):
        own = [c for c in energy.distinct(found.counters[route]) if c.domain in ("package", "dram")]
        if own and not energy.sockets_without("package", own, sockets):
            return route, own
    summary = "neither powercap nor perf gives this user every package"
    raise StopCheck(unknown(causes.SLURM_ENERGY_UNTRIED, summary))


def _judge(seen: job_step.Comparison, route: str, may_lag: bool) -> Outcome:
    if seen.trouble:
        return unknown(causes.SLURM_ENERGY_UNTRIED, shorten(seen.trouble))
    least, most = max(round(seen.low), 0), round(seen.high)
    summary = f"Slurm charged {seen.charged} J while {route} counted {least} to {most} J"
    evidence = {"charged": seen.charged, "counted": [least, most]}
    if not least * (1 - job_step.PRECISION) <= seen.charged <= most * (1 + job_step.PRECISION):
        if may_lag:  # While Slurm profiles energy, sstat repeats the profile's last sample.
            fix = Fix(user="Check in a job with --profile=none.")
            return unknown(causes.SLURM_ENERGY_UNTRIED, f"{summary}, but may lag behind", fix)
        return failed(causes.SLURM_ENERGY_WRONG, summary, None, **evidence)
    if not seen.is_precise:
        fix = Fix(user="Check again when sstat answers sooner.")
        return unknown(causes.SLURM_ENERGY_UNTRIED, f"{summary}, which is too vague", fix)
    return passed(summary, **evidence)


def _own_step(node: Node) -> str:
    env = node.env
    if not ("SLURMD_NODENAME" in env and env.get("SLURM_JOB_ID", "").isdecimal()):
        raise StopCheck(unknown(causes.SLURM_ENERGY_UNTRIED, "this is no job step", _IN_A_STEP))
    if env.get("SLURM_STEP_NUM_NODES", "1") != "1":
        summary = "Slurm adds up the energy of this step's several nodes"
        raise StopCheck(unknown(causes.SLURM_ENERGY_UNTRIED, summary, _IN_A_STEP))
    return f"{env['SLURM_JOB_ID']}.{env.get('SLURM_STEP_ID', 'batch')}"


def _plugins(node: Node) -> Dict[str, str]:
    """Slurm's settings, each less its family: `rapl` for acct_gather_energy/rapl."""
    done = node.run(["scontrol", "show", "config"])
    if done.status != 0:
        summary = f"scontrol show config {done.ending}: {shorten(done.stderr.strip())}"
        raise StopCheck(unknown(causes.SLURM_ENERGY_UNTRIED, summary))
    settings = (line.partition("=") for line in done.stdout.splitlines())
    plugins = {name.strip(): value.strip().rpartition("/")[2] for name, _, value in settings}
    if node.env.get("SLURM_PROFILE", "").lower() == "none":
        plugins["AcctGatherProfileType"] = "none"
    return plugins
