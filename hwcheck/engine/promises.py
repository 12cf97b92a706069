"""What the playbooks test themselves, as root, and add to a node's report."""

from hwcheck.engine.context import Check
from hwcheck.engine.outcome import Cause, Fix

KEPT = Check("promises.kept", "The node is as a variable of the roles promises")

PROMISE_BROKEN = Cause(
    "promise-broken",
    "a setting in the Ansible inventory is not in effect on the node",
    "setup.yml and verify.yml also test settings that a spec cannot state, such as a login's "
    "limits or Slurm's hooks. The finding names the variable that is not in effect.",
    Fix(admin="Run setup.yml, or remove this variable for the node."),
)
