# shellcheck shell=sh
# Changes nothing.
for user in $USERS; do
    id "$user" >/dev/null 2>&1 || die "hwcheck_perfctr_users: this node has no user $user."
done
if [ -x "$PREFIX/bin/perfex" ] && [ -x "$PREFIX/bin/hwcheck-perfctr-loop" ]; then
    report stamp "$(cat "$STATE/stamp" 2>/dev/null || :)"
fi
