"""Gathers the package's files into a program, and into the single file that users run."""

import binascii
import marshal
import os
import sys
import zlib

from hwcheck import TYPE_CHECKING, __version__
from hwcheck.packing import resource
from hwcheck.packing.loader import ROOT, bytecode_version

if TYPE_CHECKING:
    from collections.abc import Iterator

    Files = dict[str, tuple[bytes, bytes]]

_LEFT_OUT = ("hwcheck/controller", "hwcheck/packing/tomli")

# To the shell this is a script that ends at `exec`; to Python it is a string.
# -I and -S keep a broken PYTHONHOME, PYTHONPATH or site-packages from stopping the checker.
_SHELL_HEADER = f"""\
#!/bin/sh
# hwcheck {__version__} in one file, written by `hwcheck pack`. Run it, or give it to python3.
''':'
for python in python3 /usr/libexec/platform-python /usr/bin/python3; do
    command -v "$python" >/dev/null 2>&1 && exec "$python" -I -S "$0" "$@"
done
echo "hwcheck: found no python3 here; it needs 3.6 or later" >&2
exit 3
'''
"""

# Any Python can parse this much, so an old one gets a message and not a SyntaxError.
_PROGRAM = """\
import sys
if sys.version_info < (3, 6):
    sys.stderr.write("hwcheck: needs Python 3.6 or later, not %d.%d\\n" % sys.version_info[:2])
    sys.exit(3)
exec({loader!a})
Importer({{
{files}}}, {packed_by!a}).install()
{entry}
"""


def is_packed() -> bool:
    return hasattr(sys.modules["hwcheck"].__loader__, "packed_by")


def program(entry: str, extra: "dict[str, bytes] | None" = None, bytecode: bool = False) -> str:
    """Python text that holds hwcheck and the `extra` files, and then runs the `entry` lines."""
    if is_packed():
        importer = vars(sys.modules["hwcheck"].__loader__)
        files, packed_by = importer["files"], importer["packed_by"]
    else:
        files = {path: _entry(path, data, bytecode) for path, data in _package_files()}
        # Without bytecode: only Pythons older than tomllib import these.
        files.update({path: _entry(path, data, False) for path, data in (extra or {}).items()})
        packed_by = bytecode_version()
    return _PROGRAM.format(
        loader=resource("packing/loader.py").decode(),
        files="".join(f"{path!a}: {files[path]!a},\n" for path in sorted(files)),
        packed_by=packed_by,
        entry=entry,
    )


def single_file(extra: "dict[str, bytes]") -> bytes:
    entry = "from hwcheck.cli import main\nsys.exit(main())"
    return (_SHELL_HEADER + program(entry, extra, bytecode=True)).encode("ascii")


def _package_files() -> "Iterator[tuple[str, bytes]]":
    package = sys.modules["hwcheck"].__path__[0]
    for folder, subfolders, names in os.walk(package):
        inside = "hwcheck" + folder[len(package) :]
        subfolders[:] = sorted(name for name in subfolders if f"{inside}/{name}" not in _LEFT_OUT)
        for name in sorted(names):
            if name.endswith((".py", ".json", ".sh")) and not name.startswith("."):
                with open(os.path.join(folder, name), "rb") as file:
                    yield f"{inside}/{name}", file.read()


def _entry(path: str, data: bytes, bytecode: bool) -> "tuple[bytes, bytes]":
    if not (bytecode and path.endswith(".py")):
        return _packed(data), b""
    code = compile(data, ROOT + path, "exec", dont_inherit=True, optimize=2)
    return _packed(data), _packed(marshal.dumps(code))


def _packed(data: bytes) -> bytes:
    return binascii.b2a_base64(zlib.compress(data), newline=False)
