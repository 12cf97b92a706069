# shellcheck shell=sh
# Finds the boot loader. Each kind, in a file of its own, has:
#   KIND_check        refuses if a one-time boot would not work
#   KIND_write        writes our entries; with RELEASE and ARGUMENTS also those of a trial
#   KIND_arm          makes the next boot, and only that, the trial
#   KIND_disarm       takes that back
#   KIND_ignored      whether the trial is still armed
#   KIND_boots_ours   whether the accepted kernel is the default
# The kernel's files have names that the distribution's own tools pass over, so nothing
# but these entries can make it the default.

BEGIN='### BEGIN hwcheck'
END='### END hwcheck'

refuse() { die "No safe way to boot a new kernel on this node: $*"; }

check_block() {
    grep -qs "^$BEGIN" "$MENU" || return 0
    grep -q "^$END" "$MENU" || die "$MENU has lost the line '$END'. Put it back after hwcheck's entries."
}

find_loader() {
    # It says so itself, which GRUB's files, left over on such a node, do not.
    if loader_variable LoaderInfo | grep -q '^systemd-boot'; then
        BOOT=$(bootctl --print-boot-path 2>/dev/null) || return 1
        LOADER=systemd MENU=$BOOT/loader/entries/hwcheck-default.conf
        return
    fi
    set -- /boot/grub2/grub.cfg /boot/grub/grub.cfg
    [ ! -d /sys/firmware/efi ] || set -- /boot/efi/EFI/*/grub.cfg "$@"
    for TOOL in grub2 grub; do
        have "$TOOL-editenv" || continue
        for CONFIG; do
            # Others only lead to the real one.
            if grep -qs 'menuentry\|blscfg' "$CONFIG"; then
                LOADER=grub2 GRUB=${CONFIG%/*} MENU=${CONFIG%/*}/custom.cfg
                check_block
                return
            fi
        done
    done
    for MENU in /boot/grub/grub.conf /boot/grub/menu.lst; do
        if [ -f "$MENU" ]; then
            LOADER=legacy GRUB=/boot/grub
            check_block
            return
        fi
    done
    return 1
}

# That of the last trial. Without the firmware's variables or its partition, an unused one may be found.
find_same_loader() {
    find_loader && { [ ! -f "$STATE/menu" ] || [ "$MENU" = "$(cat "$STATE/menu")" ]; }
}

device_of() { df -P "$1" | awk 'NR == 2 { print $1 }'; }

check_grub_can_write() {
    case $(device_of "$GRUB") in
    /dev/md* | /dev/mapper/* | /dev/dm-*)
        refuse "$GRUB is on LVM or RAID, where GRUB cannot note that a kernel has had its one try."
        ;;
    esac
}

check_loader() {
    case $(device_of /boot) in
    /dev/*) ;;
    *) refuse "/boot is not on a disk. For a diskless node, change the image that it boots." ;;
    esac
    [ ! -d /sys/firmware/opal ] || refuse "it boots through Petitboot."
    find_loader || refuse "it has neither GRUB nor systemd-boot, or their partition is not mounted."
    "${LOADER}_check"
}
