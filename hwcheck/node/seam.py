"""The Node that checks read and probe: this machine, or a saved copy of another."""

import errno
import fnmatch
import os
from typing import TYPE_CHECKING, Any, Callable, Dict, List, Mapping, Optional, Sequence

from hwcheck.errors import InputError
from hwcheck.node import cpulist
from hwcheck.node.evidence import Log
from hwcheck.node.files.tree import MAX_READ_BYTES, FileTree
from hwcheck.node.proc import procfs, programs

if TYPE_CHECKING:
    from typing import ParamSpec, TypeVar

    Arguments = ParamSpec("Arguments")
    Result = TypeVar("Result")

# `hwcheck save` lists in this file, after the heading, each file that it could not read and why.
SAVED_INDEX, SAVED_INDEX_HEADING = "/hwcheck-saved.txt", "hwcheck saved tree, format 1"
_ERRNOS = {name: number for number, name in errno.errorcode.items()}


class NotLive(Exception):
    """A probe was asked of a saved tree."""


class Node(FileTree):
    """A machine's files, and probes of it. Every try goes into `log`, to become evidence."""

    live = False

    def __init__(self) -> None:
        self.log = Log()
        self.name = ""
        self.arch: Optional[str] = None
        self.kernel: Optional[str] = None
        self.uid: Optional[int] = None
        self.env: Dict[str, str] = {}

    def probe(
        self,
        function: "Callable[Arguments, Result]",
        *args: "Arguments.args",
        **options: "Arguments.kwargs",
    ) -> "Result":
        """Calls a function of this package that acts on the live machine.

        Its positional arguments and its result are evidence; pass secrets by keyword.
        """
        result: "Result" = self._call(function, *args, **options)
        self.log.add(function.__name__, args, result)
        return result

    def _call(self, function: Callable[..., Any], *args: Any, **options: Any) -> Any:
        if not self.live:
            raise NotLive
        return function(*args, **options)

    def run(
        self,
        argv: Sequence[str],
        *,
        seconds: float = 10,
        env: Optional[Mapping[str, str]] = None,
        stdin: bytes = b"",
        cwd: Optional[str] = None,
    ) -> programs.Completed:
        """Runs a program in the job's environment, or in `env` instead."""
        env = self.env if env is None else env
        return self.probe(programs.run, argv, env=env, seconds=seconds, stdin=stdin, cwd=cwd)

    def which(self, program: str) -> Optional[str]:
        """Returns the absolute path of the program on the job's PATH, or None."""
        for path in programs.candidates(program, self.env):
            if self.allows(path, os.X_OK) and not self.is_dir(path):
                return os.path.abspath(path)
        return None

    def read(self, path: str, limit: int = MAX_READ_BYTES) -> Optional[str]:
        """Returns a file's text, stripped, or None if it cannot be read."""
        try:
            text = self.read_bytes(path, limit).decode("utf-8", "replace").strip("\0 \t\r\n")
        except OSError as error:
            self.log.add("read", (path,), error.strerror)
            return None
        # Other files, and a process's own, may hold secrets.
        if path.startswith(("/sys/", "/proc/sys/")):
            self.log.add("read", (path,), text)
        return text

    def read_int(self, path: str) -> Optional[int]:
        try:
            return int(self.read(path) or "")
        except ValueError:
            return None

    def read_cpus(self, path: str) -> Optional[List[int]]:
        text = self.read(path)
        try:
            return None if text is None else cpulist.parse(text)
        except ValueError:
            return None

    def resolved(self, path: str) -> str:
        """Returns the absolute path, with every link followed."""
        return os.path.realpath(path)

    def working_folder(self) -> Optional[str]:
        """Returns the current folder, or None if it has been removed."""
        try:
            return os.getcwd()
        except OSError:
            return None

    def stat(self, path: str) -> Optional[os.stat_result]:
        try:
            return os.stat(self.locate(path))
        except OSError:
            return None

    def exists(self, path: str) -> bool:
        return self.stat(path) is not None

    def lexists(self, path: str) -> bool:
        """Returns whether the path exists, if only as a dangling link."""
        return self.exists(path) or self.link_target(path) is not None

    def glob(self, pattern: str) -> List[str]:
        """Returns the paths as a shell expands them: no hidden files, but dangling links."""
        paths = ["/" if pattern.startswith("/") else ""]
        for part in filter(None, pattern.split("/")):
            found = []
            for folder in paths:
                if self.lexists(os.path.join(folder, part)):
                    found.append(os.path.join(folder, part))
                elif set(part) & set("*?["):
                    names = fnmatch.filter(self.names_in(folder or "."), part)
                    shown = (name for name in names if name[0] != "." or part[0] == ".")
                    found += [os.path.join(folder, name) for name in shown]
            paths = found
        return [path for path in paths if self.is_dir(path) or not pattern.endswith("/")]

    def is_dir(self, path: str) -> bool:
        return self.exists(path + "/.")

    def allows(self, path: str, mode: int) -> bool:
        """Returns whether this user has os.R_OK, os.W_OK or os.X_OK."""
        try:
            return os.access(self.locate(path), mode)
        except OSError:
            return False

    def allowed_cpus(self) -> List[int]:
        """Returns the CPUs that the job may run on."""
        return self.probe(affinity)


def affinity() -> List[int]:
    return sorted(os.sched_getaffinity(0))


def change_folder(folder: str) -> None:
    os.chdir(folder)


class LiveNode(Node):
    """This machine, as this process sees it."""

    live = True

    def __init__(self) -> None:
        super().__init__()
        uname = os.uname()
        self.name, self.arch, self.kernel = uname.nodename, uname.machine, uname.release
        self.uid = os.geteuid()
        self.env = dict(os.environ)
        self._undo_locale_coercion()

    def _undo_locale_coercion(self) -> None:
        """Removes the LC_CTYPE that Python 3.7 and later set for themselves in the C locale."""
        if self.env.get("LC_CTYPE") not in ("C.UTF-8", "C.utf8", "UTF-8"):
            return
        if not self.allows("/proc/self/environ", os.R_OK):
            return
        original = procfs.environment("self")
        del self.env["LC_CTYPE"]
        if "LC_CTYPE" in original:
            self.env["LC_CTYPE"] = original["LC_CTYPE"]


class SavedNode(Node):
    """A copy of another machine's proc/ and sys/. Nothing can be tried on it."""

    def __init__(self, root: str) -> None:
        super().__init__()
        self.root = os.path.realpath(root)
        self._errors: Dict[str, str] = {}
        text = self.read(SAVED_INDEX)
        index = [row.strip("\ufeff \t") for row in (text or "").splitlines()]
        if text is not None and index[:1] != [SAVED_INDEX_HEADING]:
            raise InputError(f"{root}{SAVED_INDEX} is damaged, or from a newer hwcheck")
        self._errors = {path: name for name, _, path in (row.partition(" ") for row in index[1:])}
        self.name = self.read("/proc/sys/kernel/hostname") or os.path.basename(self.root)
        self.arch = self.read("/proc/sys/kernel/arch")
        self.kernel = self.read("/proc/sys/kernel/osrelease")

    def read_bytes(self, path: str, limit: int = MAX_READ_BYTES) -> bytes:
        if path in self._errors:
            number = _ERRNOS.get(self._errors[path], errno.EIO)
            raise OSError(number, os.strerror(number), path)
        return super().read_bytes(path, limit)

    def resolved(self, path: str) -> str:
        return os.path.realpath(self.locate(path))[len(self.root.rstrip("/")) :] or "/"

    def locate(self, path: str) -> str:
        located = self.root.rstrip("/") + "/" + super().locate(path).lstrip("/")
        # A link out of the tree would pass this machine's files off as the saved one's.
        if os.path.commonpath([self.root, os.path.realpath(located)]) != self.root:
            raise FileNotFoundError(errno.ENOENT, "leads out of the saved tree", path)
        return located
