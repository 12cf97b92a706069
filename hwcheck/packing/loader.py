"""Imports modules from memory. This file's text opens every packed program."""

# Only built-in modules may be imported up here: sys.path is not yet safe.
import marshal
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from importlib.machinery import ModuleSpec
    from types import ModuleType

ROOT = "<packed>/"


def is_standard_library(folder: str) -> bool:
    library = sys.modules["encodings"].__path__[0].rpartition("/")[0]
    return folder == library or folder.endswith("/lib-dynload")


def bytecode_version() -> bytes:
    magic: bytes = sys.modules["_frozen_importlib_external"].MAGIC_NUMBER
    return magic


class Importer:
    """`files` maps a path to its content and its bytecode, both compressed and in base64."""

    def __init__(self, files: "dict[str, tuple[bytes, bytes]]", packed_by: bytes) -> None:
        self.files = files
        self.packed_by = packed_by

    def install(self) -> None:
        # What is left holds no file that a user could have put there.
        sys.path[:] = filter(is_standard_library, sys.path)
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
        source, bytecode = self.files[origin[len(ROOT) :]]
        if bytecode and self.packed_by == bytecode_version():
            code = marshal.loads(_unpacked(bytecode))
        else:
            code = compile(_unpacked(source), origin, "exec", dont_inherit=True)
        exec(code, vars(module))

    def get_data(self, path: str) -> bytes:
        return _unpacked(self.files[path[len(ROOT) :]][0])


def _unpacked(data: bytes) -> bytes:
    import binascii
    import zlib

    return zlib.decompress(binascii.a2b_base64(data))
