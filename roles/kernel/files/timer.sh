# shellcheck shell=sh
# Reboots a kernel on trial that nobody accepts, such as one that has no network.

UNIT=/etc/systemd/system/hwcheck-kernel-trial.service
WANTED=/etc/systemd/system/sysinit.target.wants/hwcheck-kernel-trial.service
UPSTART=/etc/init/hwcheck-kernel-trial.conf
INITTAB=/etc/inittab
INITTAB_LINE='hwck::sysinit:/bin/sh /etc/hwcheck-kernel-trial detach'

find_init() {
    if [ -d /run/systemd/system ]; then
        INIT=systemd
    elif [ -d /etc/init ] && have initctl; then
        INIT=upstart
    elif grep -qs '^[^#]*:\(sysinit\|bootwait\):' "$INITTAB"; then
        INIT=inittab
    else
        refuse "it has no systemd, Upstart or System V init to reboot a kernel without a network."
    fi
}

# timer_script SECONDS. It may start before /proc or /usr is mounted.
timer_script() {
    printf '#!/bin/sh\nseconds=%s\n' "$1"
    cat <<'EOF'
# Reboots a kernel on trial, unless Ansible accepts it in time by removing this file.
over() {
    [ -f /etc/hwcheck-kernel-trial ] || return 0
    [ -r /proc/cmdline ] && read -r arguments </proc/cmdline || return 1
    case $arguments in *hwcheck.trial=*) return 1 ;; esac
}

count_down() {
    PATH=/sbin:/bin:/usr/sbin:/usr/bin
    while [ "$seconds" -gt 0 ]; do
        over && exit 0
        sleep 2
        seconds=$((seconds - 2))
    done
    [ -r /proc/cmdline ] || mount -n -t proc proc /proc
    over && exit 0
    touch /etc/hwcheck-kernel-trial.expired
    echo "hwcheck: this kernel was not accepted in time. Rebooting."
    shutdown -r now &
    # An init that is stuck does not answer, and sync may never return.
    sleep 120
    sync &
    sleep 10
    reboot -nf
    echo b >/proc/sysrq-trigger
}

if [ $$ = 1 ]; then
    (trap '' HUP && count_down) &
    exec /sbin/init "$@"
fi
trap '' HUP
if [ "$1" = detach ]; then count_down & else count_down; fi
EOF
}

# systemd starts no unit on a kernel that lacks what it needs, such as cgroups: it freezes.
# So the timer also goes before it. The unit stays, since SELinux may confine that first copy.
# Kernel updates and kexec may copy this boot's arguments after the timer has gone. Dracut's initial
# RAM disks, unlike Debian's, do not boot with an init that is missing.
timer_argument() {
    find_init
    ! have dracut || return 0
    case $INIT:" $1" in
    *" init="*) ;;
    systemd:*) [ ! -x /sbin/init ] || echo " init=$TIMER" ;;
    esac
}

install_timer() {
    timer_script "$1" | replace "$TIMER"
    chmod 755 "$TIMER"
    rm -f "$TIMER.expired"
    find_init
    case $INIT in
    systemd)
        # It must also run in emergency mode, where a file system that does not mount leads.
        cat >"$UNIT" <<'EOF'
[Unit]
Description=Reboot a kernel on trial unless it is accepted
DefaultDependencies=no
IgnoreOnIsolate=yes

[Service]
ExecStart=/bin/sh /etc/hwcheck-kernel-trial
EOF
        mkdir -p "${WANTED%/*}"
        ln -sf "../${UNIT##*/}" "$WANTED"
        ;;
    upstart) printf 'start on startup\nexec /bin/sh /etc/hwcheck-kernel-trial\n' >"$UPSTART" ;;
    inittab)
        # The first sysinit line: init waits for each of those before it starts any other.
        { echo "$INITTAB_LINE" && grep -vxF "$INITTAB_LINE" "$INITTAB"; } >"$HERE/inittab"
        replace "$INITTAB" <"$HERE/inittab"
        ;;
    esac
}

remove_timer() {
    rm -f "$TIMER" "$TIMER.expired" "$UNIT" "$WANTED" "$UPSTART"
    rmdir "${WANTED%/*}" 2>/dev/null || :
    if grep -qsxF "$INITTAB_LINE" "$INITTAB"; then
        grep -vxF "$INITTAB_LINE" "$INITTAB" >"$HERE/inittab"
        replace "$INITTAB" <"$HERE/inittab"
    fi
}

end_trial() {
    "${LOADER}_write"
    "${LOADER}_disarm"
    remove_timer
    sync
}
