#!/usr/bin/python3
"""Runs inside the full node as Ansible's interpreter: Python, but remembering what it compiles.

Every task brings a zip of sources, and compiling them is most of its time under emulation.
"""

import hashlib
import marshal
import os
import sys
import zipimport

CACHE = f"/var/tmp/ansible-bytecode-{os.geteuid()}"
compile_source = zipimport._compile_source


def compile_once(path, source):
    saved = f"{CACHE}/{hashlib.sha1(source).hexdigest()}"
    if os.path.exists(saved):
        with open(saved, "rb") as file:
            return marshal.loads(file.read())
    code = compile_source(path, source)
    with open(f"{saved}.{os.getpid()}", "wb") as file:
        marshal.dump(code, file)
    os.rename(file.name, saved)
    return code


if __name__ == "__main__":
    del sys.argv[0]
    if sys.argv and "AnsiballZ_" not in sys.argv[0]:
        os.execv(sys.executable, [sys.executable, *sys.argv])
    os.makedirs(CACHE, mode=0o700, exist_ok=True)
    zipimport._compile_source = compile_once
    sys.argv = sys.argv or [""]
    with open(sys.argv[0] or 0, "rb") as task:
        text = task.read()
    exec(compile(text, sys.argv[0] or "<stdin>", "exec"), {"__name__": "__main__"})
