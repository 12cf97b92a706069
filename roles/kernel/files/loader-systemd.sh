# shellcheck shell=sh
# systemd-boot: our entries follow the Boot Loader Specification, and EFI variables choose among them.
# It reads only its own partition, $BOOT, so a kernel that has an entry is copied there.

loader_variable() { efi_variable "$1-4a67b082-0a4c-41cf-b6c7-440b29bb8c4f" | tr -d '\0'; }

running_entry() {
    if [ "$(default_release)" = "$RUNNING" ]; then
        echo hwcheck-default.conf
    else
        loader_variable LoaderEntrySelected
    fi
}

systemd_check() {
    bootctl --help | grep -q set-oneshot || refuse "its bootctl has no set-oneshot."
    entry=$(running_entry)
    # The file's name may end in a count of tries, or be that of a unified kernel image.
    find "$BOOT" "$(bootctl --print-esp-path)" -maxdepth 3 -iname "${entry%.*}*" \
        '(' -path '*/loader/entries/*' -o -ipath '*/EFI/Linux/*' ')' | grep -q . && [ -n "$entry" ] ||
        refuse "the entry that booted $RUNNING is not in $BOOT to go back to. Reboot the node first."
}

# systemd_copy FILE COPY
systemd_copy() {
    cmp -s "$1" "$2" && return
    need_space "$BOOT" $(($(kilobytes "$1") + 2048)) "the kernel"
    mkdir -p "${2%/*}"
    replace "$2" <"$1"
}

# systemd_entry ID TITLE RELEASE ARGUMENTS
systemd_entry() {
    [ "$(head -c 2 "/boot/hwcheck-vmlinuz-$3")" = MZ ] ||
        die "systemd-boot cannot load $3, which is no EFI program. Turn on the options EFI and EFI_STUB."
    systemd_copy "/boot/hwcheck-vmlinuz-$3" "$BOOT/hwcheck/$3/linux"
    printf '%s\n' "$BEGIN" "title $2" "version $3" "options $4" "linux /hwcheck/$3/linux" >"$HERE/entry"
    if [ -f "/boot/hwcheck-initrd-$3" ]; then
        systemd_copy "/boot/hwcheck-initrd-$3" "$BOOT/hwcheck/$3/initrd"
        echo "initrd /hwcheck/$3/initrd" >>"$HERE/entry"
    fi
    mkdir -p "${MENU%/*}"
    replace "${MENU%/*}/$1.conf" <"$HERE/entry"
}

# A default that the admin has chosen since ours stays.
systemd_restore_default() {
    [ -f "$STATE/stock.default-entry" ] || return 0
    if [ -f "$TIMER" ] || [ "$(loader_variable LoaderEntryDefault)" = hwcheck-default.conf ]; then
        bootctl set-default "$(cat "$STATE/stock.default-entry")"
    fi
    rm "$STATE/stock.default-entry"
}

systemd_write() {
    accepted=$(default_release)
    [ -z "$accepted" ] || systemd_entry hwcheck-default "Linux $accepted" "$accepted" "$(default_arguments)"
    if [ $# -gt 0 ]; then
        [ -f "$STATE/stock.default-entry" ] ||
            loader_variable LoaderEntryDefault | replace "$STATE/stock.default-entry"
        # First, since with no default, or with a pattern for one, the trial's entry may become it.
        bootctl set-default "$(running_entry)"
        systemd_entry hwcheck-trial "Linux $1, on trial" "$1" "$2"
    elif [ -n "$accepted" ]; then
        bootctl set-default hwcheck-default.conf
        rm -f "${MENU%/*}/hwcheck-trial.conf"
    else
        rm -f "$MENU" "${MENU%/*}/hwcheck-trial.conf"
        systemd_restore_default
    fi
    for copy in "$BOOT"/hwcheck/*; do
        case ${copy##*/} in "$accepted" | "${1-}") ;; *) rm -rf "$copy" ;; esac
    done
    rmdir "$BOOT/hwcheck" 2>/dev/null || :
}

systemd_arm() { bootctl set-oneshot hwcheck-trial.conf; }
systemd_disarm() { ! systemd_ignored || bootctl set-oneshot ''; }
systemd_ignored() { [ "$(loader_variable LoaderEntryOneShot)" = hwcheck-trial.conf ]; }

systemd_boots_ours() {
    [ "$(loader_variable LoaderEntryDefault)" = hwcheck-default.conf ] && [ -f "$MENU" ] &&
        cmp -s "/boot/hwcheck-vmlinuz-$RUNNING" "$BOOT/hwcheck/$RUNNING/linux"
}
