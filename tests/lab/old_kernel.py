"""A generated stand-in for the source of Linux 2.6, which cannot be had.

Its files are the context lines of one of perfctr's patches, so that the patch fits by
construction. Its Makefile has the kernel's targets, and compiles one C file.
"""

import re

from tests.lab.cache import need_programs
from tests.lab.debian import run_step
from tests.lab.sources import perfctr_tree, sha256

MAKEFILE = """\
VERSION = 2
PATCHLEVEL = 6
SUBLEVEL = {sublevel}
EXTRAVERSION = {extra}
RELEASE = $(VERSION).$(PATCHLEVEL).$(SUBLEVEL)$(EXTRAVERSION)
all:
\t$(CC) -c -o arch/i386/boot/bzImage init/main.c
\techo '#define UTS_RELEASE "$(RELEASE)"' >include/linux/version.h
\ttouch System.map
oldconfig:
\tfind . -name Kconfig | xargs sed -n 's/^config \\(.*\\)/CONFIG_\\1=/p' >known
\tgrep -Ff known .config >.config.new; mv .config.new .config
modules_install:
\tfind drivers -name Kconfig -exec cp --parents {{}} $(INSTALL_MOD_PATH)/lib/modules/$(RELEASE) ';'
mrproper:
\trm -f .config .version
"""
SPEC = """\
Name: kernel
Version: 2.6.9
Release: {release}
Summary: A stand-in
License: none
Source0: linux.tar.gz
%description
A stand-in.
%prep
%setup -q -c
cp -R linux vanilla
mv linux linux-2.6.9
echo %{{_target_cpu}} >linux-2.6.9/.version
echo 'config TARGET_%{{_target_cpu}}' >>linux-2.6.9/init/Kconfig
rm vanilla/init/main.c
"""
SUSE_SPEC = """\
%package devel
Summary: A stand-in
%description devel
A stand-in.
%install
mkdir -p %{{buildroot}}/usr/src
cp -R {top} %{{buildroot}}/usr/src
(cd %{{buildroot}}; find usr/src -type f -printf '/%%p\\n') >all
grep -E 'Makefile|Kconfig|/include/' all >devel
grep -vxFf devel all >rest
%files -f rest
%files devel -f devel
"""


def _files_before(patch):
    files = {}
    for section in re.split(r"^--- .*\n(?=\+\+\+ )", patch, flags=re.M)[1:]:
        lines = files[section.split()[1].split("/", 1)[1]] = []
        for start, length, body in re.findall(
            r"^@@ -(\d+),(\d+) .*\n((?:[-+ \\].*\n)*)", section, flags=re.M
        ):
            lines += ["\n"] * (int(start) - 1 - len(lines))
            old = [line[1:] + "\n" for line in body.split("\n") if line[:1] in ("-", " ")]
            lines += old[: int(length)]
    return {name: "".join(lines) for name, lines in files.items()}


def tree(folder, patch="2.6.9-67.EL-redhat", sublevel=9, extra="-prep", **replaced):
    need_programs("gcc", "make", "patch")  # The stand-in node builds it with this machine's tools.
    text = (perfctr_tree() / f"patches/patch-kernel-{patch}").read_text("latin-1")
    files = {
        "Makefile": MAKEFILE.format(sublevel=sublevel, extra=extra),
        "init/main.c": "int start_kernel;\n",
        "init/Kconfig": "config MODULES\nconfig FROM_THE_NODE\nconfig EXTRA\n",
        "arch/i386/boot/Makefile": "",
        "arch/x86_64/kernel/Makefile": "",
        **_files_before(text),
        **replaced,
    }
    top = folder / "linux"
    for name, content in files.items():
        (top / name).parent.mkdir(parents=True, exist_ok=True)
        (top / name).write_text(content, "latin-1")
    for name in ("linux", "asm-i386", "asm-x86_64", "asm-ppc", "asm-arm"):
        (top / "include" / name).mkdir(parents=True, exist_ok=True)
    return top


def tarball(folder, **options):
    tree(folder, **options)
    run_step(["tar", "-czf", "linux.tar.gz", "linux"], cwd=folder)
    return folder / "linux.tar.gz"


def source_rpm(folder, release="67.0.4.EL.cern", **options):
    need_programs("rpmbuild", "rpm2cpio", "cpio")
    tarball(folder, **options)
    (folder / "kernel.spec").write_text(SPEC.format(release=release))
    places = [f"--define={name} {folder}" for name in ("_topdir", "_sourcedir", "_srcrpmdir")]
    run_step(["rpmbuild", *places, "-bs", folder / "kernel.spec"])
    return next(folder.glob("*.src.rpm"))


def suse_packages(folder, release="1", **options):
    """Returns kernel-source and kernel-devel. As with SUSE, each has a part of the tree."""
    need_programs("rpmbuild", "rpm2cpio", "cpio")
    top = tree(folder, extra="", **options)
    (top / "include/linux/kernel.h").touch()
    head = SPEC.format(release=release).partition("%prep")[0].replace("Source0: linux.tar.gz\n", "")
    (folder / "kernel.spec").write_text(head + SUSE_SPEC.format(top=top))
    run_step(["rpmbuild", f"--define=_topdir {folder}", "-bb", folder / "kernel.spec"])
    return [next(folder.glob(f"RPMS/*/kernel-{name}*.rpm")) for name in ("2", "devel")]


def asking_for(source):
    """The variables that ask for a kernel from this source."""
    return {
        "hwcheck_kernel_enabled": True,
        "hwcheck_kernel_source": source,
        "hwcheck_kernel_source_sha256": sha256(source),
    }
