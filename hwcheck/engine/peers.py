"""What holding a node's values against those of its peers can find. report/peers.py does it."""

from hwcheck.engine.context import Check
from hwcheck.engine.outcome import Cause, Fix

KEEPS_UP = Check("fleet.peers", "The node keeps up with others of the same hardware")

BEHIND = Cause(
    "behind-peers",
    "the node is slower than others of the same hardware",
    "A value was measured at least twice. It is worse than on the other nodes of this hardware, "
    "by more than those differ among themselves. A parallel job runs at the pace of its slowest "
    "node.",
    Fix(
        user="Leave it out with --exclude.",
        admin="Drain it. Begin with the facts in which it differs, then look at its cooling.",
    ),
)
SUSPECT = Cause(
    "maybe-behind-peers",
    "the node seemed slow, and that is not confirmed",
    "One measurement was far worse than on the other nodes of this hardware, but one is too few "
    "to blame a node. It could not be measured again, or its report came from a file.",
    Fix(user="Check it again, and merge both reports with `hwcheck report`."),
)
TRAILING = Cause(
    "trails-peers",
    "the node is a little slower than others of the same hardware",
    "One or two values were a few percent worse than on the other nodes of this hardware, and no "
    "fact sets the node apart. Healthy chips differ, so a rack often has such a node.",
    Fix(user="Leave it out of jobs in which a few percent matter."),
)
UNLIKE = Cause(
    "unlike-peers",
    "the node could not be measured in the same way as the others",
    "It was measured with other cores, NUMA nodes, instructions or page sizes than the other "
    "nodes of this hardware, so its values cannot be compared with theirs.",
    Fix(
        user="Give the check whole nodes, as with --slurm-args=--exclusive.",
        admin="Make the node like the others; the finding names the facts that differ.",
    ),
)
TOO_FEW = Cause(
    "too-few-peers",
    "too few nodes of this hardware to tell which is slow",
    "It takes five nodes to learn how much healthy ones differ. Among two to four, a node that is "
    "9% slower than the rest is unknown, and one that is a fifth slower fails.",
    Fix(user="Check more nodes at once, or give the spec [[bounds]] from a good node."),
)
CAUSES = (BEHIND, SUSPECT, TRAILING, UNLIKE, TOO_FEW)
