"""A rotation whose command is a launcher. Its ranks count, and it keeps the launcher's record."""

import os
from typing import Any, Dict, List, Optional, Sequence

from hwcheck import secrets
from hwcheck.campaign import identity, likeness, records
from hwcheck.campaign.run import folder, launchers
from hwcheck.campaign.run.methods import Method
from hwcheck.campaign.run.ranks import Ranks
from hwcheck.campaign.run.recorder import RunRequest, Step
from hwcheck.campaign.run.rotation import Rotation
from hwcheck.errors import InputError
from hwcheck.node import Node
from hwcheck.node.measure import run
from hwcheck.node.measure.whole_node import Watch
from hwcheck.text import listed


class LaunchRotation(Rotation):
    def __init__(
        self, node: Node, configuration: folder.Configuration, request: RunRequest, ranks: Ranks
    ) -> None:
        super().__init__(node, configuration, request, Method())
        self._ranks = ranks
        self._launcher = secrets.known().hide_words(request.launch.argv)[
            : len(ranks.words.launcher)
        ]
        self._rank = launchers.Rank(0, len(ranks.foreseen))
        self._latest: Sequence[records.Record] = ranks.foreseen
        self._last: Optional[records.Record] = None

    def perform(self, step: Step) -> records.Record:
        """Also refuses to go on after a launch that has turned out unlike those before it."""
        changes = (
            likeness.changes(self._recent[:-1], self._last, self._recent) if self._last else []
        )
        if self._last and changes:
            raise InputError(
                f"{self._last.folder} is unlike the runs before it. What differs: "
                f"{listed(list(dict.fromkeys(changes)), 5)}. To go on, undo that and move it away"
            )
        self._rank = self._rank._replace(launch=os.urandom(8).hex())
        record = super().perform(step)
        if not self._after_cut:
            self._last, self._latest = record, record.rank_records
        return record

    def _rank_of(self, step: Step) -> launchers.Rank:
        return self._rank

    def _claim(self, step: Step) -> str:
        return self.configuration.claim(step.label, None)

    def _modes(self) -> Dict[str, str]:
        return self._ranks.modes

    def _foreseen(self, now: identity.Survey, modes: Dict[str, str]) -> records.Record:
        coming = super()._foreseen(now, modes)
        return coming._replace(
            launcher=self._launcher, ranks=self._rank.size, rank_records=self._latest
        )

    def _launch_of(self, step: Step, path: str, watched: List[str]) -> run.Launch:
        recent: Sequence[str] = [record.folder for record in self._recent]
        argv = self._ranks.command(self._rank.launch, step, path, recent, self._after_cut)
        env = {**self.node.env, "HWCHECK_SET": step.label}
        return self.request.launch._replace(argv=argv, env=env, is_launcher=True)

    def _watch(self) -> Watch:
        return Watch()

    def _finished(self, content: Dict[str, Any], path: str) -> records.Record:
        self._ranks.vet_new_nodes()
        content["launcher"] = self._launcher
        return records.with_ranks(super()._finished(content, path))
