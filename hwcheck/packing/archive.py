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

_LEFT_OUT = ("hwcheck/controller", "hwcheck/pytest_plugin.py", "hwcheck/packing/tomli")

# To the shell this is a script that ends at `exec`; to Python it is a string.
# -I and -S keep a broken PYTHONHOME, PYTHONPATH or site-packages from stopping the checker.
# The -c program slices the payload out of the file, which is much quicker than parsing it.
_SHELL_HEADER = """\
#!/bin/sh
# hwcheck {version} in one file, written by `hwcheck pack`. Run it, or give it to python3.
''':'
for python in python3 /usr/libexec/platform-python /usr/bin/python3; do
    command -v "$python" >/dev/null 2>&1 && exec "$python" -I -S -c '
import sys
del sys.argv[0]
with open(sys.argv[0], "rb") as file:
    whole = memoryview(file.read())
if whole[-{payload_at} - 2 : -{payload_at}] != b"b\\x27":
    sys.stderr.write("hwcheck: this file is damaged; pack or copy it again\\n")
    sys.exit(3)
payload = whole[-{payload_at} : -{starter_at} - 2]
exec(bytes(whole[-{starter_at} :]))' "$0" "$@"
done
echo "hwcheck: found no python3 here; it needs 3.6 or later" >&2
exit 3
'''
"""

# Any Python can parse this much, so an old one gets a message and not a SyntaxError.
_STARTER = """\
import sys
if sys.version_info < (3, 6):
    sys.stderr.write("hwcheck: needs Python 3.6 or later, not %d.%d\\n" % sys.version_info[:2])
    sys.exit(3)
exec({loader!a})
Importer(payload, {index_at}).install()
{entry}
"""
# Loading modules makes many objects and no garbage, and at the exit there is no need to look.
_MAIN = """\
import gc
gc.set_threshold(50000)
from hwcheck.cli import main
status = main()
if hasattr(gc, "freeze"):
    gc.freeze()
sys.exit(status)"""
_INDEX_FORMAT = 2  # A version of marshal that every Python reads.


def is_packed() -> bool:
    return hasattr(sys.modules["hwcheck"].__loader__, "payload")


def program(
    entry: str,
    extra: "dict[str, bytes] | None" = None,
    bytecode: bool = False,
    unused: "tuple[str, ...]" = (),
) -> str:
    """Python text that holds hwcheck and the `extra` files, and then runs the `entry` lines.

    It may leave out the `unused` subpackages.
    """
    if is_packed():
        importer = vars(sys.modules["hwcheck"].__loader__)
        payload, index_at = bytes(importer["payload"]), importer["index_at"]
    else:
        payload, index_at = _payload(extra or {}, bytecode, unused)
    loader = resource("packing/loader.py").decode()
    starter = _STARTER.format(loader=loader, index_at=index_at, entry=entry)
    return f"payload = b'{payload.decode()}'\n{starter}"


def single_file(extra: "dict[str, bytes]") -> bytes:
    text = program(_MAIN, extra, bytecode=True)
    # Both places are counted from the end, so that the header's own length does not matter.
    header = _SHELL_HEADER.format(
        version=__version__,
        payload_at=len(text) - text.index("'") - 1,
        starter_at=len(text) - text.index("\n") - 1,
    )
    return (header + text).encode("ascii")


def _payload(
    extra: "dict[str, bytes]", bytecode: bool, unused: "tuple[str, ...]"
) -> "tuple[bytes, int]":
    payload = bytearray()
    files = {}
    for path, data in [*_package_files(), *sorted(extra.items())]:
        if path.split("/")[1] in unused:
            continue
        start = len(payload)
        payload += _packed(data)
        middle = len(payload)
        # Only Pythons older than tomllib import the extra files.
        if bytecode and path.endswith(".py") and path not in extra:
            code = compile(data, ROOT + path, "exec", dont_inherit=True, optimize=2)
            payload += _packed(marshal.dumps(code))
        files[path] = (start, middle, len(payload))
    index = marshal.dumps((bytecode_version(), files), _INDEX_FORMAT)
    return bytes(payload + _packed(index)), len(payload)


def _package_files() -> "Iterator[tuple[str, bytes]]":
    package = sys.modules["hwcheck"].__path__[0]
    for folder, subfolders, names in os.walk(package):
        inside = "hwcheck" + folder[len(package) :]
        subfolders[:] = sorted(name for name in subfolders if f"{inside}/{name}" not in _LEFT_OUT)
        for name in sorted(name for name in names if f"{inside}/{name}" not in _LEFT_OUT):
            if name.endswith((".py", ".json", ".sh")) and not name.startswith("."):
                with open(os.path.join(folder, name), "rb") as file:
                    yield f"{inside}/{name}", file.read()


def _packed(data: bytes) -> bytes:
    return binascii.b2a_base64(zlib.compress(data), newline=False)
