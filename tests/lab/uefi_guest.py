"""The guest of grub_guest.py on OVMF, a real UEFI firmware, with one of three boot loaders.

`shim`          Debian's signed shim and GRUB 2.06. The ESP's grub.cfg only leads to /boot's.
`blscfg`        GRUB 2.14, which makes its menu of Boot Loader Specification entries. A stand-in for
                RHEL 8, whose layout it has: grub.cfg and grubenv on the ESP, tools named grub2-*.
`systemd-boot`  With the entries that kernel-install writes.

Each also has the files of the loaders that it does not boot through, as a converted node has.
"""

import contextlib
import shutil
import sys

from tests.lab import grub_guest
from tests.lab.cache import cached, need_files, need_programs, need_root
from tests.lab.debian import run_step
from tests.lab.sources import download_package

OVMF = "/usr/share/OVMF/OVMF_{}.fd"
# Its code and its first variables, without Secure Boot and with it, under Microsoft's keys.
FIRMWARE = {False: ("CODE_4M", "VARS_4M"), True: ("CODE_4M.secboot", "VARS_4M.ms")}
PACKAGES = [
    *grub_guest.COMMON,
    *("systemd-sysv", "grub-efi-amd64-signed", "grub2-common", "shim-signed"),
    *("systemd-boot", "dosfstools"),
]
PARTITIONS = "label: gpt\nstart=2048, size=2G\nsize=300M, type=uefi\n"
ESP_START = grub_guest.PARTITION_START + (2 << 30)
# Runs after grub_guest.LIGHTEN, which leaves nothing that would mount the ESP or make these links.
PREPARE = r"""
mkdir -p /boot/efi
cat >/etc/lab-esp <<'END'
mkdir -p /dev/block && ln -s ../vda2 /dev/block/$(cat /sys/class/block/vda2/dev)
mount /dev/vda2 /boot/efi
END
sed -i '/^mkdir/i . /etc/lab-esp' /etc/lab-start
sed -i 's/console=ttyS0/& quiet cryptomgr.notests/' /etc/default/grub
# A stand-in, since the real one takes a minute. The modules of prebuilt_kernel.py are Debian's.
sed -i '/^load_modules/i [ -e /lib/modules/$(uname -r) ] || ln -s /lib/modules/* /lib/modules/$(uname -r)' init
mkinitramfs -o /boot/initrd.img-* $(ls /lib/modules)
printf '%s\n' '#!/bin/sh' 'cp /boot/initrd.img-* "$2"' >/usr/sbin/mkinitramfs
"""  # noqa: E501
INSTALL_LOADERS = f"""mount -t devtmpfs dev /dev; mkfs.vfat /dev/vda2; . /etc/lab-esp
    grub-install --target=x86_64-efi --uefi-secure-boot --no-nvram --bootloader-id=debian
    update-grub
    echo root=/dev/vda1 ro {grub_guest.ARGUMENTS} quiet cryptomgr.notests >/etc/kernel/cmdline
    bootctl install --no-variables
    kernel-install add $(uname -r) /boot/vmlinuz-* /boot/initrd.img-*
    umount /boot/efi"""
# The firmware has no boot entries, so it starts EFI/BOOT/BOOTX64.EFI.
CHOOSE = {
    "systemd-boot": "",
    "shim": "cp EFI/debian/*.efi EFI/BOOT; mv EFI/BOOT/shimx64.efi EFI/BOOT/BOOTX64.EFI; "
    "rm EFI/BOOT/fbx64.efi",
    "blscfg": r"""
cp ../../../grub/usr/lib/grub/x86_64-efi/monolithic/grubx64.efi EFI/BOOT/BOOTX64.EFI
cp -R ../../../grub/usr/lib/grub/x86_64-efi EFI/debian
mv loader/entries/* . && cp ../grub/grubenv EFI/debian
chroot ../.. sh -ec '
for tool in editenv probe mkrelpath script-check; do
    path=$(command -v grub-$tool); mv $path ${path%/*}/grub2-$tool
done
release=$(ls /lib/modules)
mkdir -p /boot/loader/entries
printf "%s\n" "title Stock" "version $release" "linux /boot/vmlinuz-$release" \
    "initrd /boot/initrd.img-$release" "options $(cat /etc/kernel/cmdline)" \
    >/boot/loader/entries/stock.conf
grub2-editenv /boot/efi/EFI/debian/grubenv set saved_entry=Stock'
cat >EFI/debian/grub.cfg <<'END'
load_env -f ${config_directory}/grubenv
set default="${saved_entry}"
set timeout=1
menuentry_id_option="--id"
search --no-floppy --set=root --file /etc/lab-start
insmod blsuki
blscfg --path /boot/loader/entries/
if [ -f ${config_directory}/custom.cfg ]; then source ${config_directory}/custom.cfg; fi
END
""",
}


def image(kind):
    """The folder with the guest's `disk` and the `key` that opens it."""
    need_root("the guest's files belong to root")
    need_programs("qemu-system-x86_64", "qemu-img", "sfdisk", "mke2fs", "ssh", "ssh-keygen")
    need_programs("mcopy")
    recipe = (PACKAGES, grub_guest.FILES, grub_guest.LIGHTEN, PREPARE, INSTALL_LOADERS)
    stock = cached("x86-uefi", recipe, _build)
    return cached(f"x86-uefi-{kind}", (recipe, CHOOSE[kind]), lambda to: _choose(stock, to, kind))


def _build(folder):
    tree = grub_guest.make_tree(folder, PACKAGES, INSTALL_LOADERS)
    run_step(["chroot", tree, "sh", "-c", grub_guest.LIGHTEN + PREPARE])
    grub_guest.make_disk(tree, PARTITIONS, "ext4")


def _choose(stock, folder, kind):
    run_step(["cp", "--sparse=always", "--preserve=mode", stock / "disk", stock / "key", folder])
    if kind == "blscfg":
        # Debian 12's GRUB has no blscfg.
        for name in ("grub-efi-amd64-unsigned", "grub-efi-amd64-bin"):
            run_step(["dpkg-deb", "-x", download_package(name, "forky"), folder / "grub"])
    # With mtools, since the host's kernel may have no FAT.
    esp = f"-i {folder}/disk@@{ESP_START}"
    script = f"""mkdir root
        mount -o loop,offset={grub_guest.PARTITION_START},sizelimit=2G disk root
        cd root/boot/efi; mcopy {esp} -s ::* .
        {CHOOSE[kind]}
        mdeltree {esp} ::EFI ::loader; mcopy {esp} -so * ::; rm -r *"""
    run_step(["unshare", "--mount", "sh", "-ec", script], cwd=folder)


def _enrol(variables, certificate):
    """Adds a Machine Owner Key, as mokutil and a person at the console would."""
    owner = "00000000-0000-0000-0000-000000000001"
    edit = [sys.executable, "-m", "virt.firmware.vars", "--inplace", variables]
    run_step([*edit, "--add-mok", owner, certificate], cwd=_virt_firmware())


def _virt_firmware():
    def install(folder):
        pip = [sys.executable, "-m", "pip", "install", "--no-deps", "--target", folder]
        run_step([*pip, "virt-firmware", "pefile"])

    return cached("virt-firmware", "", install)


@contextlib.contextmanager
def running(kind, folder, trusted=None):
    """With a certificate in `trusted`, Secure Boot is on, and shim trusts that beside Debian's."""
    secure_boot = trusted is not None
    code, variables = map(OVMF.format, FIRMWARE[secure_boot])
    need_files(code, variables)
    shutil.copy(variables, folder / "variables")
    if secure_boot:
        _enrol(folder / "variables", trusted)
    firmware = [
        *("-machine", "q35,sata=off", "-global", "ICH9-LPC.disable_s3=1", "-vga", "none"),
        *(("-global", "driver=cfi.pflash01,property=secure,value=on") if secure_boot else ()),
        *("-drive", f"if=pflash,format=raw,readonly=on,file={code}"),
        *("-drive", f"if=pflash,format=raw,file={folder}/variables"),
    ]
    with grub_guest.running(image(kind), folder, firmware) as guest:
        yield guest
