# shellcheck shell=sh
# What the role keeps on a node. Under $STATE:
#   format           1
#   kernels/KEY      the release of a kernel of ours; KEY.done once it is whole
#   default          the accepted kernel: its token, release and arguments, a line each
#   stock.*          the config and arguments of the node's own kernel, and its boot loader's choice
#   menu             the boot loader's file that the last trial went through
#   panic            kernel.panic before the trial

STATE=/var/lib/hwcheck-kernel
TIMER=/etc/hwcheck-kernel-trial
RUNNING=$(cat /proc/sys/kernel/osrelease)
CMDLINE=$(cat /proc/cmdline)

if [ -f "$STATE/format" ] && [ "$(cat "$STATE/format")" != 1 ]; then
    die "$STATE was written by a later release of hwcheck."
fi

is_ours() { case $1 in *-hwcheck.*) ;; *) return 1 ;; esac; }
default_token() { sed -n 1p "$STATE/default" 2>/dev/null || :; }
default_release() { sed -n 2p "$STATE/default" 2>/dev/null || :; }
default_arguments() { sed -n 3p "$STATE/default"; }

# The token of the trial that this boot is, unless that has been accepted.
trial_token() {
    [ ! -f "$TIMER" ] || echo "$CMDLINE" | sed -n 's/.*hwcheck\.trial=\([0-9a-f]*\).*/\1/p'
}

# This boot's arguments, without what a boot loader or a trial added.
running_arguments() {
    printf ' %s \n' "$CMDLINE" | sed 's/ BOOT_IMAGE=[^ ]*//; s/ initrd=[^ ]*//g
        s/ hwcheck\.trial=[^ ]* panic=10\( rd.shell=0 rd.emergency=reboot\)\{0,1\}//
        s| init=/etc/hwcheck-kernel-trial||; s/^ *//; s/ *$//'
}

# with_arguments ARGUMENTS MORE: what follows "--" is for init.
with_arguments() {
    case $1 in
    *" -- "*) printf '%s\n' "${1%% -- *}${2:+ $2} -- ${1#* -- }" ;;
    *) printf '%s\n' "$1${2:+ $2}" ;;
    esac
}

stock_config() {
    if is_ours "$RUNNING"; then
        cat "$STATE/stock.config"
    elif [ -f "/boot/config-$RUNNING" ]; then
        cat "/boot/config-$RUNNING"
    else
        gzip -dc /proc/config.gz
    fi 2>/dev/null
}

# Replaces a file with standard input, so that a power cut leaves the old or the new.
replace() {
    target=$1
    [ ! -h "$1" ] || target=$(readlink -f "$1")
    [ ! -f "$target" ] || cp -p "$target" "$target.hwcheck"
    cat >"$target.hwcheck"
    sync
    mv "$target.hwcheck" "$target"
    sync
}

remove_kernel() {
    gone=$(cat "$STATE/kernels/$1")
    rm -f "$STATE/kernels/$1.done"
    if is_ours "$gone"; then
        rm -rf "/lib/modules/$gone"
        rm -f "/boot/hwcheck-vmlinuz-$gone" "/boot/hwcheck-initrd-$gone" \
            "/boot/config-$gone" "/boot/System.map-$gone"
    fi
    rm -f "$STATE/kernels/$1"
}

# remove_kernels_but RELEASE...
remove_kernels_but() {
    for record in "$STATE"/kernels/????????????; do
        [ -f "$record" ] || continue
        case " $* " in
        *" $(cat "$record") "*) ;;
        *) remove_kernel "${record##*/}" ;;
        esac
    done
}

reboot_soon() {
    report boot_id "$(cat /proc/sys/kernel/random/boot_id)"
    changed
    trap '' HUP
    (cd / && sleep 3 && shutdown -r now) </dev/null >/dev/null 2>&1 &
}
