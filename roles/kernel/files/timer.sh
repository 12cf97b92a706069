# shellcheck shell=sh
# Reboots a kernel on trial that nobody accepts, such as one that has no network.

UNIT=/etc/systemd/system/hwcheck-kernel-trial.service
WANTED=/etc/systemd/system/sysinit.target.wants/hwcheck-kernel-trial.service
UPSTART=/etc/init/hwcheck-kernel-trial.conf
INITTAB=/etc/inittab
INITTAB_LINE='hwck::boot:/bin/sh /etc/hwcheck-kernel-trial'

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

install_timer() {
    replace "$TIMER" <<EOF
# Reboots a kernel on trial, unless Ansible accepts it in time by removing this file.
PATH=/sbin:/bin:/usr/sbin:/usr/bin
grep -q hwcheck.trial= /proc/cmdline || exit 0
while [ "\$(cut -d. -f1 /proc/uptime)" -lt $1 ]; do
    sleep 2
    [ -f /etc/hwcheck-kernel-trial ] || exit 0
done
touch /etc/hwcheck-kernel-trial.expired
trap '' TERM HUP
shutdown -r now &
sleep 120
sync &
sleep 10
reboot -f
EOF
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
        # First, since init waits for some of the lines that follow.
        { echo "$INITTAB_LINE" && grep -vxF "$INITTAB_LINE" "$INITTAB"; } >"$HERE/inittab"
        replace "$INITTAB" <"$HERE/inittab"
        ;;
    esac
}

remove_timer() {
    rm -f "$TIMER" "$TIMER.expired" "$UNIT" "$WANTED" "$UPSTART"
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
