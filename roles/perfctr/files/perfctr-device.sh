# shellcheck shell=sh
# Opens /dev/perfctr to a group, now and at every boot.

if ! getent group "$GROUP" >/dev/null && change "add the group $GROUP"; then
    record group "$GROUP"
    groupadd -r "$GROUP"
fi
for user in $USERS; do
    if ! id -Gn "$user" | tr ' ' '\n' | grep -qxF "$GROUP" && change "add $user to $GROUP"; then
        record member "$user:$GROUP"
        # SUSE's gpasswd has no -a.
        gpasswd -a "$user" "$GROUP" || groupmod -A "$user" "$GROUP"
    fi
done

place "$HERE/rule" /etc/udev/rules.d/99-perfctr.rules 644
place "$HERE/service" "/etc/init.d/$SERVICE" 755

registered() {
    for link in /etc/rc3.d/S??"$SERVICE" /etc/init.d/rc3.d/S??"$SERVICE"; do
        [ ! -e "$link" ] || return 0
    done
    return 1
}
if ! registered && change "start $SERVICE at boot"; then
    if have chkconfig; then
        chkconfig --add "$SERVICE"
    elif have update-rc.d; then
        update-rc.d "$SERVICE" defaults
    fi
    registered || die "Neither chkconfig nor update-rc.d has registered /etc/init.d/$SERVICE."
fi

device() { stat -c '%G %a' /dev/perfctr 2>/dev/null || :; }
if [ -z "$CHECK" ]; then
    before=$(device)
    [ -f "$STATE/device" ] || { mkdir -p "$STATE" && echo "$before" >"$STATE/device"; }
    "/etc/init.d/$SERVICE" start
    [ "$(device)" = "$before" ] || changed
fi
