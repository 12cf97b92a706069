"""A stand-in for a kernel's source, which takes seconds to build and gives a kernel that boots.

Its Makefile compiles nothing. It takes Debian's own kernel, removes the signature, and runs this
file to write the new release into it. Debian's modules still load, as their symbols are the same.
"""

import re
import struct
import subprocess
import sys
from pathlib import Path

MAKEFILE = """\
VERSION = 6
PATCHLEVEL = 1
SUBLEVEL = 0
RELEASE = 6.1.0$(shell cat localversion*)
all:
\tsbattach --remove stock
\t{python} rename.py stock {stock} $(RELEASE) >arch/x86/boot/bzImage
\techo '#define UTS_RELEASE "$(RELEASE)"' >include/linux/version.h
\ttouch System.map
oldconfig:
modules_install:
\tcp -R modules/. $(INSTALL_MOD_PATH)/lib/modules/$(RELEASE)
"""
MODULES = "virtio*.ko *failover.ko *fat.ko nls_cp437.ko nls_ascii.ko efivarfs.ko modules.builtin*"
UTS_FIELD = 65


def tarball(guest, folder):
    """Returns the source, made of the kernel that the guest is running."""
    stock, top = guest.run("uname -r"), folder / "linux"
    for name in ("arch/x86/boot", "include/linux", "init", "modules"):
        (top / name).mkdir(parents=True)
    names = " -o ".join(f"-name '{name}'" for name in MODULES.split())
    files = guest.fetch(f"cd /lib/modules/{stock}; find . {names} | tar -cT-")
    subprocess.run(["tar", "-xC", top / "modules"], input=files, check=True)
    (top / "stock").write_bytes(guest.fetch(f"cat /boot/vmlinuz-{stock}"))
    (top / "Makefile").write_text(MAKEFILE.format(python=sys.executable, stock=stock))
    (top / "rename.py").write_text(Path(__file__).read_text())
    (top / "init/main.c").touch()
    subprocess.run(["tar", "-cf", "linux.tar", "linux"], cwd=folder, check=True)
    return folder / "linux.tar"


def renamed(image, old, new):
    """Returns an image that was packed with LZ4, with another answer to `uname -r`."""

    def lz4(option, data):
        command = ["lz4", "-l", "-c", option]
        return subprocess.run(command, input=data, stdout=subprocess.PIPE, check=True).stdout

    offset, length = struct.unpack_from("<II", image, 0x248)
    start = (image[0x1F1] + 1) * 512 + offset
    end = start + length - 4  # the unpacked size follows
    fields = (name.encode().ljust(UTS_FIELD, b"\0") for name in (old, new))
    kernel = lz4("-d", image[start:end]).replace(*fields)
    # Blanking the compiler's name makes room. The kernel stops unpacking at four zeros.
    packed = lz4("-9", re.sub(rb"\(gcc-[ -~]*", lambda name: b" " * len(name[0]), kernel))
    assert len(packed) + 4 <= end - start
    return image[:start] + packed.ljust(end - start, b"\0") + image[end:]


if __name__ == "__main__":
    sys.stdout.buffer.write(renamed(Path(sys.argv[1]).read_bytes(), *sys.argv[2:]))
