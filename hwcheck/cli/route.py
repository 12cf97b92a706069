"""The options that say which nodes to reach and how, for every command that can reach one."""

import os
from typing import List, Optional

from hwcheck import optional, values
from hwcheck.cli import console
from hwcheck.cli.parser import Arguments, Many, Parser
from hwcheck.remote.route import DEFAULT_PARALLEL
from hwcheck.remote.watcher import Watcher


class RouteArguments(Arguments):
    node: List[Optional[str]]
    via: Optional[str]
    inventory: Optional[str]
    slurm_args: Optional[str]
    ssh_config: Optional[str]

    @property
    def nodes(self) -> Optional[str]:
        """Returns the node set. A bare --node adds nothing to it."""
        return ",".join(filter(None, self.node)) or None

    @property
    def is_remote(self) -> bool:
        return any((self.nodes, self.via, self.inventory, self.slurm_args, self.ssh_config))


def add_options(parser: Parser, many_nodes: bool) -> None:
    add = parser.add_argument_group("nodes").add_argument
    add(
        "--node",
        metavar="NODESET",
        nargs="?",
        action=Many,
        help="the nodes to check, such as 'nid[001-512]'; by default this machine",
    )
    add("--via", metavar="WAY", help="how to reach nodes: ssh, slurm or 'COMMAND {node}'")
    add(
        "-i",
        "--inventory",
        metavar="FILE",
        help="take the nodes from an Ansible inventory; --node then picks groups and hosts in it",
    )
    add(
        "--slurm-args",
        metavar="OPTIONS",
        help="more options for srun, given as --slurm-args='-p gpu -N2'",
    )
    add("--ssh-config", metavar="FILE", help="the file to use in place of ~/.ssh/config")
    if many_nodes:
        add(
            "--parallel",
            metavar="N",
            type=values.parallel,
            help=f"how many nodes to reach at once; {DEFAULT_PARALLEL} by default",
        )


class _NoticesAsLines(Watcher):
    def notice(self, message: str) -> None:
        console.complain(message)


def watcher() -> Watcher:
    """Returns a progress bar where there is a terminal and rich."""
    progress = optional.load("hwcheck.remote.progress") if os.isatty(2) else None
    return progress.Bar() if progress else _NoticesAsLines()
