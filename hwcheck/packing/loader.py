"""Imports modules from memory. This file's text opens every packed program."""

# Only built-in modules may be imported up here: sys.path is not yet safe.
import marshal
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from importlib.machinery import ModuleSpec
    from types import ModuleType

ROOT = "<packed>/"
PLAIN = b"-"


class Damaged(Exception):
    def __str__(self) -> str:
        return "this file is damaged; pack or copy it again"


def is_standard_library(folder: str) -> bool:
    library = sys.modules["encodings"].__path__[0].rpartition("/")[0]
    return folder == library or folder.endswith("/lib-dynload")


def bytecode_version() -> bytes:
    magic: bytes = sys.modules["_frozen_importlib_external"].MAGIC_NUMBER
    return magic


class Importer:
    """The payload is a run of pieces, of which the last is their index.

    `files` gives for each path where its content starts, where its bytecode starts, and its end.
    A piece is compressed and in base64 or, after the mark PLAIN, in hexadecimal with its CRC-32.
    """

    def __init__(self, payload: "bytes | memoryview", index_at: int) -> None:
        # What is left holds no file that a user could have put there.
        sys.path[:] = filter(is_standard_library, sys.path)
        self.payload = payload
        self.index_at = index_at
        self.files: "dict[str, tuple[int, int, int]]"
        self.packed_by, self.files = marshal.loads(_unpacked(payload[index_at:]))

    def install(self) -> None:
        sys.dont_write_bytecode = True
        sys.meta_path.insert(0, self)

    def find_spec(self, name: str, path: object, target: object = None) -> "ModuleSpec | None":
        stem = name.replace(".", "/")
        is_package = stem + "/__init__.py" in self.files
        file = stem + ("/__init__.py" if is_package else ".py")
        if file not in self.files:
            return None
        machinery = sys.modules["_frozen_importlib"]
        spec: ModuleSpec = machinery.ModuleSpec(name, self, origin=ROOT + file)
        spec.submodule_search_locations = [ROOT + stem] if is_package else None
        return spec

    def create_module(self, spec: "ModuleSpec") -> None:
        return None

    def exec_module(self, module: "ModuleType") -> None:
        origin: str = vars(module)["__spec__"].origin
        _, start, end = self.files[origin[len(ROOT) :]]
        if start < end and self.packed_by == bytecode_version():
            code = marshal.loads(_unpacked(self.payload[start:end]))
        else:
            code = compile(self.get_data(origin), origin, "exec", dont_inherit=True)
        exec(code, vars(module))

    def get_data(self, path: str) -> bytes:
        start, end, _ = self.files[path[len(ROOT) :]]
        return _unpacked(self.payload[start:end])


def _unpacked(data: "bytes | memoryview") -> bytes:
    import binascii

    try:
        if data[:1] != PLAIN:
            return _inflated(binascii.a2b_base64(data))
        content, checksum = binascii.a2b_hex(data[1:-8]), int(bytes(data[-8:]), 16)
    except ValueError:
        raise Damaged from None
    if binascii.crc32(content) != checksum:
        raise Damaged
    return content


def _inflated(data: bytes) -> bytes:
    import zlib

    try:
        return zlib.decompress(data)
    except zlib.error:
        raise Damaged from None
