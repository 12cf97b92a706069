"""Runs in a guest, as root: hold_counters.py CPU COUNT. It stands in for a monitoring agent.

A child named `hog` keeps that many counters of the CPU until it is killed.
"""

import ctypes
import os
import signal
import struct
import sys

PERF_EVENT_OPEN, INSTRUCTIONS, PINNED, SET_NAME = 241, 1, 1 << 2, 15

if __name__ == "__main__":
    cpu, count = map(int, sys.argv[1:])
    libc = ctypes.CDLL(None, use_errno=True)
    attr = struct.pack("IIQ24xQ16x", 0, 64, INSTRUCTIONS, PINNED)
    for _ in range(count):
        if libc.syscall(PERF_EVENT_OPEN, attr, -1, cpu, -1, 0) < 0:
            sys.exit(os.strerror(ctypes.get_errno()))
    libc.prctl(SET_NAME, b"hog")
    if os.fork() == 0:
        os.closerange(0, 3)
        signal.pause()
