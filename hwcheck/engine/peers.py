"""What holding a node's values against those of its peers can find. report/peers.py does it."""

from hwcheck.engine.context import Check
from hwcheck.engine.outcome import Cause, Fix

KEEPS_UP = Check("fleet.peers", "The node keeps up with others of the same hardware")

BEHIND = Cause(
    "behind-peers",
    "the node is slower than others of the same hardware",
    "A value was measured at least twice, and is further behind that of its peers than they "
    "scatter. A parallel job runs at the pace of its slowest node.",
    Fix(
        user="Leave it out with --exclude.",
        admin="Drain it. Begin with the facts in which it differs, then look at its cooling.",
    ),
)
SUSPECT = Cause(
    "maybe-behind-peers",
    "the node seemed slow, and that is not confirmed",
    "One measurement was far behind that of its peers, and one is too few to blame a node. It "
    "could not be measured again, or its report was merged from a file.",
    Fix(user="Check it again, and merge both reports with `hwcheck report`."),
)
UNLIKE = Cause(
    "unlike-peers",
    "the node could not be measured as its peers were",
    "It had other cores, NUMA nodes, instructions or pages to measure with, so its values say "
    "nothing beside theirs.",
    Fix(
        user="Give the check whole nodes, as with --slurm-args=--exclusive.",
        admin="Make the node like the others; the finding names the facts that differ.",
    ),
)
TOO_FEW = Cause(
    "too-few-peers",
    "too few nodes of this hardware to tell which is slow",
    "It takes five to know how healthy nodes scatter. Among two to four, only one that is a "
    "fifth slower is found.",
    Fix(user="Check more nodes at once, or give the spec [[bounds]] from a good node."),
)
CAUSES = (BEHIND, SUSPECT, UNLIKE, TOO_FEW)
