"""Gives Python 3.6 what later ones do by themselves in the C locale (PEP 540)."""

import os
import sys


def enter() -> None:
    """Takes paths, arguments and variables for UTF-8, so that they equal the same text in a spec.

    Starting afresh in another locale would change the environment that is to be checked.
    """
    if sys.version_info >= (3, 7) or sys.getfilesystemencoding() != "ascii":
        return
    words = list(map(os.fsencode, sys.argv))
    try:
        import ctypes

        libc = ctypes.CDLL(None)
        libc.strdup.restype = ctypes.c_void_p  # Python frees it as it exits.
        setting = ctypes.c_void_p.in_dll(ctypes.pythonapi, "Py_FileSystemDefaultEncoding")
    except (ImportError, OSError, ValueError):
        return
    setting.value = libc.strdup(b"utf-8")
    # These have kept the old encoding for themselves.
    vars(os).update(fsencode=_encoded, fsdecode=_decoded)
    vars(os.environ).update(encodekey=_encoded, encodevalue=_encoded)
    vars(os.environ).update(decodekey=_decoded, decodevalue=_decoded)
    sys.argv[:] = map(_decoded, words)


def _encoded(path: "str | bytes") -> bytes:
    path = os.fspath(path)
    return path.encode("utf-8", "surrogateescape") if isinstance(path, str) else path


def _decoded(path: "str | bytes") -> str:
    path = os.fspath(path)
    return path if isinstance(path, str) else path.decode("utf-8", "surrogateescape")
