"""Puts hwcheck on a launcher's ranks, and has the sets proved on their nodes.

The ranks find a copy of hwcheck and their request in the results folder, so a launch that gets
an answer has also shown that the folder is shared. Their standard streams stay the program's.
"""

import glob
import os
import re
import shutil
import subprocess
import tempfile
from typing import Dict, List, Optional, Sequence

from hwcheck.campaign import records, typed_json
from hwcheck.campaign.run import folder
from hwcheck.campaign.run.launch_words import LaunchWords
from hwcheck.campaign.run.preflight import Proof
from hwcheck.campaign.run.rank_entry import Answer, Request, Split
from hwcheck.campaign.run.recorder import Step
from hwcheck.campaign.run.settings import REFUSED, CannotStart, Console
from hwcheck.errors import InputError
from hwcheck.node import Node
from hwcheck.node.files import trust
from hwcheck.node.proc.child_process import ExitStatus
from hwcheck.node.ranks.launching import in_any_python
from hwcheck.packing import archive
from hwcheck.text import listed

_ENTRY = "from hwcheck.campaign.run.rank_entry import start\nstart()"
_UNUSED = tuple(f"hwcheck/{name}/" for name in ("cli", "drafts", "hooks", "remote"))
_READER = (
    "import os, sys; os.access(sys.argv[1], os.R_OK) or "
    "(print('hwcheck: no results folder on', os.uname()[1]), sys.exit({status})); "
    f"text = open(sys.argv[1], 'rb').read(); {archive.SPLIT}; exec(start)"
)
_NOT_SHARED = re.compile(r"hwcheck: no results folder on ([^\s']+)")
_SECONDS_TO_END = 10
_SHARE_IT = "Put --results on a file system that all nodes share and can write to"


class Ranks:
    """After `try_out`: `foreseen` has each rank's record, and `modes` those of the events."""

    def __init__(self, node: Node, words: LaunchWords, request: Request, console: Console) -> None:
        self.words = words
        self.foreseen: List[records.Record] = []
        self.modes: Dict[str, str] = {}
        self._node = node
        self._request = request
        self._console = console
        self._folder = ""
        self._python: Optional[str] = None
        self._said: List[str] = []

    def install(self, configuration: folder.Configuration) -> None:
        """Copies hwcheck to a folder that `close` removes, or else the next rotation does."""
        prefix = ".rotation-" if configuration.is_locked else ".set-"
        parent = os.path.abspath(configuration.path)
        trust.require_trusted(parent, "start ranks from")
        if configuration.is_locked:
            for left in glob.glob(os.path.join(glob.escape(parent), prefix + "*")):
                shutil.rmtree(left, ignore_errors=True)
        self._folder = tempfile.mkdtemp(prefix=prefix, dir=parent)
        with open(os.path.join(self._folder, "hwcheck"), "x", encoding="ascii") as file:
            os.fchmod(file.fileno(), 0o600)
            file.write(archive.program_to_send(_ENTRY, {}, True, _UNUSED))

    def close(self) -> None:
        if self._folder:
            shutil.rmtree(self._folder, ignore_errors=True)

    def try_out(self) -> Proof:
        """Returns what every node has been shown to count. Raises InputError."""
        self._console.complain(f"checking the nodes, through {self.words.name}")
        answers = self._trial()
        first = self._proof_of(answers, self.foreseen[0].host)
        self._request = self._request._replace(splits=[Split(first.sets, first.anchors)])
        # Each node has planned for itself, and they need not have found the same split.
        if any(each.proof and each.proof.sets != first.sets for each in answers):
            answers = self._trial()
        for host in dict.fromkeys(record.host for record in self.foreseen):
            self._proof_of(answers, host)
        self._accept(sorted(answers, key=lambda each: each.host != self.foreseen[0].host))
        return first

    def command(
        self, launch: str, step: Step, path: str, recent: Sequence[str], after_cut: bool
    ) -> List[str]:
        """Returns the line that carries out a run in the folder `path`."""
        request = self._request._replace(
            launch=launch,
            step=step,
            folder=os.path.abspath(path),
            began_ns=os.stat(path).st_ctime_ns,
            recent=list(map(os.path.abspath, recent)),
            after_cut=after_cut,
        )
        # With no shell between, the program gets its variables just as the launcher set them.
        code = _READER.format(status=REFUSED)
        python = [self._python, "-I", "-S", "-c", code] if self._python else in_any_python(code)
        return [*self.words.launcher, *python, *self._operands(request)]

    def vet_new_nodes(self) -> None:
        """Raises InputError if the last run had a node that is not shown to count the same."""
        self._accept(self._answers())

    def _operands(self, request: Request) -> List[str]:
        answers = tempfile.mkdtemp(dir=self._folder)
        self._request = self._request._replace(answers=answers)
        path = answers + ".json"
        folder.write_json(path, typed_json.plain(request._replace(answers=answers)))
        return [os.path.join(self._folder, "hwcheck"), path, *self.words.program]

    def _answers(self) -> List[Answer]:
        """Returns those to the last launch, and shows what they said. Raises their refusal."""
        paths = glob.glob(os.path.join(glob.escape(self._request.answers), "*.json"))
        answers = sorted((typed_json.load(Answer, path) for path in paths), key=lambda a: a.host)
        for text in (text for each in answers for text in each.said):
            if text not in self._said:
                self._said.append(text)
                self._console.tell(text)
        for refused in (each for each in answers if each.refusal):
            hosts = dict.fromkeys(each.host for each in answers if each.refusal == refused.refusal)
            raise CannotStart(f"on {listed(list(hosts))}: {refused.refusal}", refused.status)
        return answers

    def _trial(self) -> List[Answer]:
        request = self._request._replace(launch=os.urandom(8).hex())
        line = [*self.words.trial, *in_any_python(_READER.format(status=0))]
        with tempfile.TemporaryFile(dir=self._folder) as output:
            status = _call([*line, *self._operands(request)], self._node.env, output.fileno())
            output.seek(0)
            printed = output.read().decode("utf-8", "replace")
        apart = sorted(set(_NOT_SHARED.findall(printed)))
        if apart:
            results = self._request.settings["results"]
            raise InputError(f"{results} is not shared with {listed(apart)}. {_SHARE_IT}")
        answers, name = self._answers(), self.words.name
        if status or not answers:
            self._console.tell(printed)
            how = ExitStatus(status).ending if status else "started no rank that answered"
            raise InputError(f"nothing was run: in a trial without the program, {name} {how}")
        found = (records.from_json(each.record, "") for each in answers if each.record)
        self.foreseen = sorted(found, key=lambda record: record.rank)
        numbers = [record.rank for record in self.foreseen]
        if len(set(numbers)) < len(numbers):
            raise InputError(f"{name} does not give its ranks numbers in a way that hwcheck knows")
        size = max(record.ranks for record in self.foreseen)
        if len(numbers) < size:
            raise InputError(f"only {len(numbers)} of {size} ranks answered. {_SHARE_IT}")
        pythons = {each.python for each in answers}
        self._python = pythons.pop() if len(pythons) == 1 else None
        return answers

    def _proof_of(self, answers: Sequence[Answer], host: str) -> Proof:
        for each in answers:
            if each.proof and each.host == host:
                return each.proof
        raise InputError(f"no rank has checked {host}")

    def _accept(self, answers: Sequence[Answer]) -> None:
        """Notes the nodes' proofs. Raises InputError if their counts could not be added up."""
        proofs = self._request.proofs
        for each in answers:
            if not each.proof:
                continue
            self.modes = self.modes if proofs else dict(each.modes)
            host, first = next(iter(proofs.items()), (each.host, each.proof))
            differing = [name for name in self.modes if each.modes.get(name) != self.modes[name]]
            if _counted(each.proof) != _counted(first):
                raise InputError(
                    f"{host} and {each.host} do not count the same events. "
                    "Ask the launcher for nodes of one kind"
                )
            if differing:
                raise InputError(
                    f"only one of {host} and {each.host} lets you count the kernel. "
                    f"Name the mode, as in {differing[0]}:u"
                )
            proofs[each.host] = each.proof


def _counted(proof: Proof) -> object:
    return proof.source, proof.sets, [(each.quantity, each.formula) for each in proof.metrics]


def _call(argv: Sequence[str], env: Dict[str, str], stdout: int) -> int:
    """Returns the launcher's status. It has no deadline, since it may wait in a queue."""
    launcher = subprocess.Popen(argv, env=env, stdin=subprocess.DEVNULL, stdout=stdout)
    try:
        return launcher.wait()
    except BaseException:
        launcher.terminate()
        try:
            launcher.wait(_SECONDS_TO_END)
        finally:
            launcher.kill()
        raise
