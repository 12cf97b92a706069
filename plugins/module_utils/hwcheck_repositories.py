"""Says which repository a node lacks."""

import re
from typing import Any, Iterator, Sequence

from . import hwcheck_survey as survey
from .hwcheck_managers import Manager


def lacking_repositories(
    manager: Manager, wanted: Sequence[str], repositories: "list[dict[str, Any]]", target: str
) -> Iterator[str]:
    """Yields a line for each. It goes by their packages, since a site's mirror has any name."""
    system = survey.system()
    words = {
        "version": system["version"],
        "major": system["version"].partition(".")[0],
        "arch": survey.architecture(target),
    }
    for repository in repositories:
        if not re.match(repository.get("only", ""), f"{system['ids'][0]} {system['version']}"):
            continue
        is_for_another = set(repository.get("needed_by", [])) & set(wanted)
        needed = manager.absent([n for n in repository["has"] if is_for_another or n in wanted])
        lacking = sorted(set(needed) - manager.listed(needed)) if needed else []
        if lacking:
            yield (
                f"No repository that the node can read has {', '.join(lacking)}. "
                f"Enable {repository['name']}: {repository['enable'].format(**words)}"
            )
