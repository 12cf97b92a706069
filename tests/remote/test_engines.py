"""Docker and Apptainer, played by a stand-in that runs the "image" on this machine."""

import pytest

from tests.remote.support import Fleet
from tests.support import hwcheck

pytestmark = pytest.mark.stand_in("reach")
STAND_IN = """\
#!/bin/sh
echo "$*" | cut -c1-120 >>"$0.log"
case $1 in
image) exit 1 ;;
pull) [ "$3" = bench ] || { printf '\\033[91mno such image\\n\\033[0m' >&2; exit 1; } ;;
*) [ "$5" != gone ] || { printf '\\033[91mno such image\\n\\033[0m' >&2; exit 255; }
   while [ "$1" != -c ]; do shift; done; exec sh "$@" ;;
esac
"""


@pytest.mark.parametrize(
    "name, calls",
    [
        ("docker", ["image inspect bench", "pull --quiet bench", "run --rm --interactive --name="]),
        ("apptainer", ["exec --cleanenv --no-home --contain bench /bin/sh -c "]),
    ],
)
def test_what_the_engine_is_asked(tmp_path, spec, name, calls):
    engine = tmp_path / name
    engine.write_text(STAND_IN)
    engine.chmod(0o755)
    images = ["--image=bench", "--image=gone"]
    fleet = Fleet(hwcheck(*images, "--engine", engine, "--spec", spec, "--format=json"))
    assert fleet.ends == {"bench": "software-ready", "gone": "unknown unreachable"}
    assert "no such image" in fleet.check("gone", "reach.answer")["summary"]
    asked = (tmp_path / f"{name}.log").read_text().splitlines()
    assert [line[: len(call)] for line, call in zip(asked, calls)] == calls
