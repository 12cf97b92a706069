# shellcheck shell=sh
# Runs hwcheck's gather.sh as a user who will measure: one who is shut out, or else the first.
users=$(measurers)
chosen=${users%% *}
for user in $users; do
    if ! su -s /bin/sh -c 'test -r /dev/perfctr' "$user" >/dev/null 2>&1; then
        chosen=$user
        break
    fi
done
PATH=$PREFIX/bin:$PATH
command="cd / && PATH='$PATH' exec /bin/sh -s -- $SETS"
su -s /bin/sh -c "$command" "$chosen" <"$HERE/gather.sh"
