# shellcheck shell=sh
# What the role keeps on a node, so that it can be undone. Under $STATE:
#   format    1
#   stamp     the inputs of the user space that is installed
#   record    a line for each change: file PATH, folder PATH, group NAME or member USER:GROUP
#   saved/    the files that were replaced
#   device    the group and mode that /dev/perfctr had

STATE=/var/lib/hwcheck-perfctr
SERVICE=hwcheck-perfctr

if [ -f $STATE/format ] && [ "$(cat $STATE/format)" != 1 ]; then
    die "$STATE was written by a later release of hwcheck."
fi

# Reports a change, and says whether to make it.
change() {
    changed
    echo "$*"
    [ -z "$CHECK" ] || return 1
    mkdir -p $STATE
    echo 1 >$STATE/format
}

recorded() { grep -qsxF "$*" $STATE/record; }
record() { recorded "$@" || echo "$*" >>$STATE/record; }

make_folder() {
    [ ! -d "$1" ] || return 0
    make_folder "$(dirname "$1")"
    record folder "$1"
    mkdir "$1"
}

# place SOURCE TARGET
place() {
    if cmp -s "$1" "$2" || ! change "write $2"; then return; fi
    make_folder "$(dirname "$2")"
    if ! recorded file "$2" && { [ -e "$2" ] || [ -h "$2" ]; }; then
        mkdir -p "$STATE/saved$(dirname "$2")"
        cp -Pp "$2" "$STATE/saved$2"
    fi
    record file "$2"
    rm -f "$2.hwcheck"
    cp -P "$1" "$2.hwcheck"
    [ -h "$1" ] || chmod "${3:-a+rX}" "$2.hwcheck"
    mv "$2.hwcheck" "$2"
}
