"""Memory on one NUMA node, in huge pages where the kernel gives them."""

import mmap
import os
import re
from contextlib import suppress
from typing import Optional

from hwcheck.node import native

_HUGE_PAGE_BYTES = 2 * 1024 * 1024
_MADV_HUGEPAGE, _MPOL_BIND = 14, 2
_MBIND = {"x86_64": 237, "aarch64": 235}


def allocate(size: int, numa: int) -> int:
    """Returns the address of memory that lasts as long as the process. It is not yet touched."""
    private = mmap.MAP_PRIVATE | mmap.MAP_ANONYMOUS
    # The margins stay closed, so that /proc lists this mapping by itself.
    reserved = native.call("mmap", 0, size + 2 * _HUGE_PAGE_BYTES, 0, private, -1, 0)
    address = reserved - reserved % _HUGE_PAGE_BYTES + _HUGE_PAGE_BYTES
    native.call("mprotect", address, size, mmap.PROT_READ | mmap.PROT_WRITE)
    with suppress(OSError):
        native.call("madvise", address, size, _MADV_HUGEPAGE)
    # Unbound, a NUMA node full of cached files would hand out another's memory. Containers
    # refuse the call, and then the first touch decides.
    mask = bytearray((1 << numa).to_bytes(numa // 64 * 8 + 16, "little"))
    with suppress(OSError):
        number = _MBIND[os.uname().machine]
        native.call("syscall", number, address, size, _MPOL_BIND, mask, 8 * len(mask), 0)
    return address


def local_share(address: int, numa: int) -> Optional[float]:
    """Returns the share of a mapping that lies on this NUMA node, if the kernel says."""
    row = re.search(rf"(?m)^0*{address:x} .*", _own("numa_maps"))
    pages = {int(n): int(count) for n, count in re.findall(r" N(\d+)=(\d+)", row[0] if row else "")}
    return pages.get(numa, 0) / sum(pages.values()) if pages else None


def has_huge_pages(address: int, size: int) -> bool:
    """Returns whether nearly all of a mapping has them."""
    row = re.search(rf"(?ms)^0*{address:x}-.*?^AnonHugePages: +(\d+)", _own("smaps"))
    return bool(row and int(row[1]) * 1024 >= 0.9 * size)


def _own(name: str) -> str:
    try:
        with open(f"/proc/self/{name}", encoding="ascii", errors="replace") as file:
            return file.read()
    except OSError:
        return ""
