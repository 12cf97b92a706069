# shellcheck shell=sh
# Takes our entries out of the menu, and removes our kernels but for one that is running.

[ -d "$STATE" ] || exit 0
if is_ours "$RUNNING"; then
    report running "$RUNNING"
    set -- /boot/vmlinu[xz]-* /boot/Image-*
    [ -f "$1" ] || [ -f "$2" ] || die "$RUNNING is the only kernel in /boot. Install another first."
fi
if [ -n "$CHECK" ]; then
    changed
    exit 0
fi

if find_loader && { [ -f "$TIMER" ] || grep -qs "^$BEGIN" "$MENU"; }; then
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
