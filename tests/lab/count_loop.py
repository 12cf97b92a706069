"""Runs inside a guest: counts a loop of known length on each CPU, without any of hwcheck.

Prints, for each CPU, the user-mode instructions that `turns` more turns of two instructions cost.
"""

import ctypes
import json
import mmap
import os
import struct
import sys

# Architecture: perf_event_open's number, and a function that counts its argument down to zero.
MACHINES = {
    "aarch64": (241, [0xF1000400, 0x54FFFFE1, 0xD65F03C0]),  # subs x0,x0,1; b.ne .-4; ret
    "ppc64le": (319, [0x3463FFFF, 0x4082FFFC, 0x4E800020]),  # addic. r3,r3,-1; bne .-4; blr
}
INSTRUCTIONS, EXCLUDE_KERNEL, EXCLUDE_HV = 1, 1 << 5, 1 << 6


def open_counter(syscall):
    attr = struct.pack("IIQ24xQ16x", 0, 64, INSTRUCTIONS, EXCLUDE_KERNEL | EXCLUDE_HV)
    fd = ctypes.CDLL(None, use_errno=True).syscall(syscall, attr, 0, -1, -1, 0)
    if fd < 0:
        sys.exit(os.strerror(ctypes.get_errno()))
    return fd


def main(turns, repeats):
    syscall, words = MACHINES[os.uname().machine]
    page = mmap.mmap(-1, mmap.PAGESIZE, prot=mmap.PROT_READ | mmap.PROT_WRITE | mmap.PROT_EXEC)
    page.write(struct.pack("3I", *words))
    address = ctypes.addressof(ctypes.c_char.from_buffer(page))
    loop = ctypes.CFUNCTYPE(None, ctypes.c_long)(address)
    counter = open_counter(syscall)

    def count(length):
        before = os.read(counter, 8)
        loop(length)
        after = os.read(counter, 8)
        return int.from_bytes(after, "little") - int.from_bytes(before, "little")

    for _ in range(20):
        count(1000)  # until the interpreter's own share is steady
    counts = []
    for cpu in sorted(os.sched_getaffinity(0)):
        os.sched_setaffinity(0, [cpu])
        counts.append([count(2 * turns) - count(turns) for _ in range(repeats)])
    print(json.dumps(counts))


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
