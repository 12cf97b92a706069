# shellcheck shell=sh
# Runs hwcheck's gather.sh as the user who will measure.
PATH=$PREFIX/bin:$PATH
command="cd / && PATH='$PATH' exec /bin/sh -s -- $SETS"
su -s /bin/sh -c "$command" "$AS_USER" <"$HERE/gather.sh"
