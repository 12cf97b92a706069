"""Gathers the package's files into a program, and into the single file that users run."""

import binascii
import marshal
import os
import sys
import zlib
from importlib.util import MAGIC_NUMBER
from typing import Dict, Iterator, NamedTuple, Tuple

from hwcheck import __version__, optional
from hwcheck.packing import notice, resource
from hwcheck.packing.loader import DAMAGED, ROOT

_LEFT_OUT = {
    module.replace(".", "/") + ending
    for module in (*optional.MODULES, "hwcheck.packing.tomli")
    for ending in ("", ".py")
}

# Splits a program's `text` at the quotes around its payload, which Python is slow to parse.
SPLIT = (
    "head, _, start = text.rpartition(bytes([39, 10, 10])); "
    "payload = memoryview(head)[head.rfind(39) + 1 :]"
)

# To the shell this is a script that ends at `exec`; to Python it is a string.
# Root passes over a Python that is a user's, or in a user's folder. It is known as the owner of
# /proc: under Apptainer, / belongs to the user.
# -I and -S keep a broken PYTHONHOME, PYTHONPATH or site-packages from stopping the checker.
# The -c program tells a file that was cut short from a verdict: a whole one ends in sys.exit.
_SHELL_HEADER = """\
#!/bin/sh
# hwcheck {version} in one file, written by `hwcheck pack`. Run it, or give it to python3.
#
{notice}
''':'
owned() {{ case $1 in /*) [ -O "$1" ] && owned "${{1%/*}}" ;; *) [ -z "$1" ] ;; esac; }}
for python in python3 /usr/libexec/platform-python /usr/bin/python3; do
    [ ! -O /proc ] || owned "$(command -v "$python")" || continue
    command -v "$python" >/dev/null 2>&1 && exec "$python" -I -S -c '
import sys
del sys.argv[0]
with open(sys.argv[0], "rb") as file:
    text = file.read()
{split}
try:
    code = compile(start if head else "", sys.argv[0], "exec")
except (SyntaxError, ValueError):
    code = ""
exec(code)
sys.stderr.write("{damaged}\\n")
sys.exit(3)' "$0" "$@"
done
echo "hwcheck: found no python3 here (as root, none that root owns); it needs 3.6 or later." \\
    "To choose one, run: PYTHON $0" >&2
exit 3
'''
"""

# Any Python can parse this much, so an old one gets a message and not a SyntaxError.
_PROGRAM = """\
payload = {payload!r}

import sys
if sys.version_info < (3, 6):
    sys.stderr.write("hwcheck: needs Python 3.6 or later, not %d.%d\\n" % sys.version_info[:2])
    sys.exit(3)
exec({start!a})
"""
_MAIN = """\
try:
    from hwcheck.cli import main
except KeyboardInterrupt:
    sys.exit(130)
sys.exit(main())"""
_MARSHAL_VERSION = 2  # One that every Python reads, and that gives the same bytes each time.


class _Contents(NamedTuple):
    """The files and their bytecode by path, each compressed. `magic` is the bytecode's version."""

    files: Dict[str, bytes]
    bytecode: Dict[str, bytes]
    magic: bytes


def is_packed() -> bool:
    return hasattr(sys.modules["hwcheck"].__loader__, "bytecode")


def program(entry: str) -> str:
    """Returns Python text that holds hwcheck and then runs the `entry` lines, for this machine."""
    return _text(_contents({}, with_bytecode=is_packed()), entry)


def program_to_send(
    entry: str, extra: Dict[str, bytes], with_bytecode: bool, unused: Tuple[str, ...]
) -> str:
    """Returns the same with the `extra` files, and without the paths that start with `unused`."""
    return _text(_contents(extra, with_bytecode, unused), entry)


def single_file(extra: Dict[str, bytes]) -> bytes:
    """Returns the file that `hwcheck pack` writes."""
    contents = _contents(extra, with_bytecode=True)
    licence = notice.as_comment(with_tomli="tomli/__init__.py" in contents.files)
    header = _SHELL_HEADER.format(version=__version__, notice=licence, split=SPLIT, damaged=DAMAGED)
    return (header + _text(contents, _MAIN)).encode("ascii")


def _text(contents: _Contents, entry: str) -> str:
    data = marshal.dumps(tuple(contents), _MARSHAL_VERSION)
    payload = binascii.b2a_base64(data, newline=False)
    loader = resource("packing/loader.py").decode()
    start = f"{loader}\ninstall(payload, {zlib.crc32(data)})\n{entry}\n"
    return _PROGRAM.format(payload=payload, start=start)


def _contents(
    extra: Dict[str, bytes], with_bytecode: bool, unused: Tuple[str, ...] = ()
) -> _Contents:
    if is_packed():
        own = vars(sys.modules["hwcheck"].__loader__)
        files = {path: data for path, data in own["files"].items() if not path.startswith(unused)}
        bytecode = {path: code for path, code in own["bytecode"].items() if path in files}
        return _Contents(files, bytecode if with_bytecode else {}, own["magic"])
    files, bytecode = {}, {}
    for path, data in [*_package_files(), *sorted(extra.items())]:
        if path.startswith(unused):
            continue
        files[path] = zlib.compress(data)
        # Only Pythons older than tomllib import the extra files.
        if with_bytecode and path.endswith(".py") and path not in extra:
            code = compile(data, ROOT + path, "exec", dont_inherit=True, optimize=2)
            bytecode[path] = zlib.compress(marshal.dumps(code))
    return _Contents(files, bytecode, MAGIC_NUMBER)


def _package_files() -> Iterator[Tuple[str, bytes]]:
    package = sys.modules["hwcheck"].__path__[0]
    for folder, subfolders, names in os.walk(package):
        inside = "hwcheck" + folder[len(package) :]
        subfolders[:] = sorted(name for name in subfolders if f"{inside}/{name}" not in _LEFT_OUT)
        for name in sorted(name for name in names if f"{inside}/{name}" not in _LEFT_OUT):
            if name.endswith((".py", ".json", ".sh", ".s")) and not name.startswith("."):
                with open(os.path.join(folder, name), "rb") as file:
                    yield f"{inside}/{name}", file.read()
