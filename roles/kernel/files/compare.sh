# shellcheck shell=sh
# How the node falls short of the kernel that is asked for, if it does. Changes nothing.

# GRUB 2 moves quotes, and escapes them.
words() { printf '%s\n' "$1" | tr -d "\"'\\\\" | tr -s ' \t' '\n\n'; }

lacking_argument() {
    words "$CMDLINE" >"$HERE/booted"
    words "$ARGUMENTS" | grep . | grep -vxFf "$HERE/booted" | sed 1q
}

shortfall() {
    if [ -z "$release" ]; then
        echo "runs $RUNNING; no kernel with the inventory's source, patches and config is installed"
    elif [ "$release" != "$RUNNING" ]; then
        echo "runs $RUNNING; $release is installed, and not booted"
    elif [ -f "$TIMER" ] || [ "$(default_release)" != "$RUNNING" ]; then
        echo "runs $RUNNING, which has not finished a trial"
    elif [ "$(default_token)" != "$TOKEN" ]; then
        echo "runs $RUNNING with other hwcheck_kernel_arguments"
    elif [ -n "$(lacking_argument)" ]; then
        echo "runs $RUNNING without $(lacking_argument)"
    elif ! { find_loader && "${LOADER}_boots_ours"; }; then
        echo "runs $RUNNING, but would boot another kernel next"
    fi
}

# In that mode dracut stops a kernel that has no checksum file of the distribution's beside it.
check_fips() {
    have dracut || return 0
    [ "$(words "$CMDLINE $ARGUMENTS" | grep '^fips=' | tail -n 1)" != fips=1 ] ||
        refuse "it runs in FIPS mode. Put fips=0 in hwcheck_kernel_arguments to leave that mode."
}

release=
record=$STATE/kernels/$KEY
if [ -f "$record.done" ] && [ -f "/boot/hwcheck-vmlinuz-$(cat "$record")" ]; then
    release=$(cat "$record")
fi
# On a line of its own, so that a failure stops the script.
found=$(shortfall)
if [ -n "$TO_INSTALL" ] && [ -n "$found" ]; then
    check_secure_boot "$CERTIFICATES"
    check_fips
fi
report installed "$release"
report shortfall "$found"
