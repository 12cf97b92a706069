# shellcheck shell=sh
# Who must be able to count. Root can open any device, so it proves nothing unless it is asked for.

is_ordinary() { uid=$(id -u "$1" 2>/dev/null) && [ "$uid" != 0 ]; }

# The group may be the site's own, with members that the inventory does not name.
group_member() {
    entry=$(getent group "$GROUP") || return 0
    for user in $(echo "${entry##*:}" | tr , ' '); do
        if is_ordinary "$user"; then echo "$user" && return; fi
    done
    gid=$(echo "$entry" | cut -d: -f3)
    getent passwd | awk -F: -v gid="$gid" '$4 == gid && $3 != 0 { print $1; exit }'
}

measurers() {
    for user in $VERIFY_USER $USERS; do
        id "$user" >/dev/null 2>&1 ||
            die "This node has no user $user (hwcheck_perfctr_users, hwcheck_perfctr_verify_user)."
    done
    found=$VERIFY_USER
    for user in $USERS; do
        if is_ordinary "$user"; then found="${found:+$found }$user"; fi
    done
    [ -n "$found" ] || found=$(group_member)
    [ -n "$found" ] || die "The group $GROUP has no user, so only root could count.
Name users in hwcheck_perfctr_users. If only root measures, set hwcheck_perfctr_verify_user to root."
    echo "$found"
}
