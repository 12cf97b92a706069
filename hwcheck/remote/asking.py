"""The one way to reach a node: a program on a remote Python's standard input, one answer back.

for answer in ask(Route(nodes="nid[001-004]"), "package.module:function", arguments):
    print(answer.node, answer.failure or answer.value)

It needs no third-party package, so it also works from the single file.
"""

import re
from contextlib import closing
from typing import Any, Collection, Dict, Generator, List, Optional

from hwcheck import nodeset, optional, textfile
from hwcheck.errors import InputError
from hwcheck.node.files import trust
from hwcheck.remote import inventory, launcher, pool, slurm
from hwcheck.remote.call import Call, Reply
from hwcheck.remote.route import Route, Target
from hwcheck.remote.watcher import Watcher
from hwcheck.text import shorten

# Names go into other programs' command lines, so none may pass for an option or for shell syntax.
_NAME = re.compile(r"[A-Za-z0-9_][A-Za-z0-9_.:@%-]{0,252}")


def ask(
    route: Route,
    function: str,
    arguments: Dict[str, Any],
    watcher: Optional[Watcher] = None,
    again: Collection[str] = (),
) -> Generator[Reply, None, None]:
    """Calls `function(**arguments)` on each node, and yields the answers as they come.

    The arguments and the result are plain JSON data. The result is the node's word: validate it.
    With `again`, only those nodes are asked, which have answered by this route before.
    """
    watcher = watcher or Watcher()
    targets = _targets(route)
    if again:
        known = {target.name: target for target in targets}  # None, if Slurm chose the nodes.
        targets = [known.get(name) or Target(name, name) for name in again]
    # Compiling here once pays when it spares more than a few nodes the work. But srun holds
    # only 1 MiB of input, so with more a node that does not read would keep the rest waiting.
    bytecode = len(targets) >= 4 and route.via != "slurm"
    call = Call(function, arguments, route.timeout, bytecode)
    names = [target.name for target in targets]
    watcher.expect(names)
    if route.via == "slurm":
        yield from slurm.ask(route, names, call, watcher, bool(again))
    elif route.via != "ssh":
        yield from pool.visit_all(targets, launcher.by_command(route.via), call, route.parallel)
    else:
        launcher.need_program("ssh", "--via ssh")
        fabric = optional.load("hwcheck.remote.ssh.connection")
        if fabric is None:
            yield from pool.visit_all(targets, launcher.by_ssh, call, route.parallel)
        else:
            with closing(fabric.Connections(route.ssh_options)) as connections:
                yield from pool.visit_all(targets, connections.visit, call, route.parallel)


def ask_one(
    route: Route, function: str, arguments: Dict[str, Any], watcher: Optional[Watcher] = None
) -> Reply:
    """Returns the answer of one node: the one named or, with Slurm, the first of the allocation."""
    names = [target.name for target in _targets(route)]
    if len(names) > 1:
        raise InputError(f"name one node, not {len(names)}")
    if not names and slurm.allocation():
        route = route._replace(nodes=slurm.allocation()[0])
    return list(ask(route, function, arguments, watcher))[0]  # noqa: RUF015 - lets srun finish


def _targets(route: Route) -> List[Target]:
    """Returns the nodes to reach: none only if it is for Slurm to choose them."""
    _check_options(route)
    if route.ssh_config:
        textfile.read_limited(route.ssh_config, 16 * 1024 * 1024, "the SSH config")
        trust.require_trusted(route.ssh_config, "obey")  # It may name a ProxyCommand.
    if route.inventory:
        found = inventory.targets(route.inventory, route.nodes)
    else:
        found = [Target(name, name) for name in nodeset.expand(route.nodes)] if route.nodes else []
    for name in (name for target in found for name in (target.name, target.address)):
        if not _NAME.fullmatch(name):
            raise InputError(f"'{shorten(name, 60)}' is no host name")
    return [
        target._replace(
            ssh_options=[*target.ssh_options, *route.ssh_options],
            python=route.python or target.python,
        )
        for target in found
    ]


def _check_options(route: Route) -> None:
    via = route.via
    if via not in ("ssh", "slurm") and "{node}" not in via:
        raise InputError(
            f"--via takes ssh, slurm or a command with {{node}} in it, not '{shorten(via, 60)}'"
        )
    if route.slurm_args and via != "slurm":
        raise InputError("--slurm-args needs --via slurm")
    if route.ssh_config and via != "ssh":
        raise InputError("--ssh-config needs --via ssh")
    if via != "slurm" and not (route.nodes or route.inventory):
        raise InputError("say which nodes to reach: --node NODESET or --inventory FILE")
