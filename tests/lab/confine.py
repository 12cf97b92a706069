"""Runs a command under a real kernel restriction: confine.py HOW COMMAND...

HOW is a seccomp filter's answer to perf_event_open (an errno's name, or `kill`), `no-memfd`,
or `mdwe`, under which no memory that was writable can be made executable.
"""

import ctypes
import errno
import os
import struct
import sys

PERF_EVENT_OPEN = {"x86_64": 298, "aarch64": 241, "ppc64le": 319}
MEMFD_CREATE = {"x86_64": 319, "aarch64": 279, "ppc64le": 360}
SET_SECCOMP, SET_NO_NEW_PRIVS, SET_MDWE = 22, 38, 65
ALLOW, ERRNO, KILL = 0x7FFF0000, 0x00050000, 0x80000000


def prctl(*args):
    words = [ctypes.c_ulong(arg) for arg in (*args, 0, 0, 0, 0)[:5]]
    if ctypes.CDLL(None, use_errno=True).prctl(*words):
        sys.exit(f"prctl: {os.strerror(ctypes.get_errno())}")


def filter_call(numbers, answer):
    load_number, jump_if_equal, give = 0x20, 0x15, 0x06
    steps = [
        (load_number, 0, 0, 0),
        (jump_if_equal, 0, 1, numbers[os.uname().machine]),
        (give, 0, 0, answer),
        (give, 0, 0, ALLOW),
    ]
    code = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *step) for step in steps))
    program = ctypes.create_string_buffer(struct.pack("HP", len(steps), ctypes.addressof(code)))
    prctl(SET_NO_NEW_PRIVS, 1)
    prctl(SET_SECCOMP, 2, ctypes.addressof(program))


if __name__ == "__main__":
    for how in sys.argv[1].split(","):
        if how == "mdwe":
            prctl(SET_MDWE, 1)
        elif how == "no-memfd":
            filter_call(MEMFD_CREATE, ERRNO | errno.ENOSYS)
        else:
            filter_call(PERF_EVENT_OPEN, KILL if how == "kill" else ERRNO | getattr(errno, how))
    os.execvp(sys.argv[2], sys.argv[2:])
