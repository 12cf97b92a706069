"""Gives Python 3.6 what later ones do by themselves in the C locale (PEP 540)."""

import os
import sys

from hwcheck import TYPE_CHECKING

if TYPE_CHECKING:
    from typing import Any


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
    module: "Any" = os
    module.fsencode, module.fsdecode = module._fscodec()
    module.environ.encodekey = module.environ.encodevalue = module.fsencode
    module.environ.decodekey = module.environ.decodevalue = module.fsdecode
    sys.argv[:] = map(os.fsdecode, words)
