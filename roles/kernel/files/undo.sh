# shellcheck shell=sh
# Takes our entries out of the menu, and removes our kernels but for one that is running.

[ -d "$STATE" ] || exit 0
if is_ours "$RUNNING"; then
    report running "$RUNNING"
    [ -n "$(first_file /boot/vmlinu[xz]-* /boot/Image-* /lib/modules/*/vmlinuz)" ] ||
        die "$RUNNING is the only kernel in /boot. Install another first."
fi
if [ -n "$CHECK" ]; then
    changed
    exit 0
fi

# An entry that stayed behind would boot a kernel whose files have gone.
if [ -f "$STATE/default" ] && [ -f "$STATE/menu" ] && ! find_same_loader; then
    die "$(cat "$STATE/menu") is out of reach. Mount its partition, or remove $STATE/menu if the node no longer boots through it."
fi
if find_loader && { [ -f "$TIMER" ] || [ -f "$STATE/default" ] || grep -qs "^$BEGIN" "$MENU"; }; then
    rm -f "$STATE/default"
    end_trial
    changed
fi
rm -f "$STATE/default"
legacy_hold_default
remove_kernels_but "$RUNNING"
if ! is_ours "$RUNNING"; then
    rm -rf "$STATE"
    changed
elif [ -n "$REBOOT" ]; then
    reboot_soon
fi
