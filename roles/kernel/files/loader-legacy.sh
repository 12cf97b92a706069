# shellcheck shell=sh
# GRUB legacy: our entries go first in its menu, and the menu's own choice is commented out.
# Version 0.97 keeps the next entry in a file. Red Hat's has "savedefault --once" instead.

UPDATE_POLICY=/etc/sysconfig/kernel

# Reads a menu, and prints the running kernel's entry: its number, the folder of its image,
# and the lines that choose the disk.
legacy_running() {
    awk -v stock="/vmlinuz-$RUNNING" -v ours="/hwcheck-vmlinuz-$RUNNING" '
        $1 == "title" { count++; disk = "" }
        $1 == "root" || $1 == "rootnoverify" || $1 == "uuid" { disk = disk "\n" $0 }
        $1 == "kernel" {
            for (i = 2; $i ~ /^--/; i++) ;
            folder = $i; sub(/\/[^\/]*$/, "", folder)
            if ($i == folder stock || $i == folder ours) { print count - 1 "\n" folder disk; exit }
        }'
}

legacy_check() {
    check_grub_can_write
    [ -n "$(legacy_running <"$MENU")" ] ||
        refuse "no entry in $MENU boots the running kernel, $RUNNING, to go back to."
    have grub-set-default || echo 'help savedefault' | grub --batch --no-floppy 2>&1 | grep -q -- --once ||
        refuse "this GRUB has neither grub-set-default nor 'savedefault --once'."
}

# legacy_entry TITLE RELEASE ARGUMENTS [FIRST LINE]
legacy_entry() {
    folder=$(legacy_running <"$MENU" | sed -n 2p)
    echo "title $1"
    [ -z "${4-}" ] || echo "$4"
    legacy_running <"$MENU" | sed 1,2d
    printf '%s\n' "kernel $folder/hwcheck-vmlinuz-$2 $3"
    [ ! -f "/boot/hwcheck-initrd-$2" ] || echo "initrd $folder/hwcheck-initrd-$2"
}

# The menu without our lines. Red Hat's grubby puts each new kernel first, and so inside our block:
# such entries stay, and the menu's own choices move down with the entries that they mean.
# An update may also have removed that entry. The default is then the first, which is the newest.
legacy_original() {
    awk -v begin="$BEGIN" -v end="$END" '
        { text[NR] = $0 }
        $0 == begin { inside = 1 }
        $0 == end { inside = 0 }
        $0 == begin || $0 == end || (inside && /^(default|fallback)[ \t=]/) { text[NR] = end }
        $1 == "title" { count++; if (inside) added[count] = 1 }
        $1 ~ /^(title|root|rootnoverify|uuid|savedefault|kernel|initrd)$/ { entry[NR] = count }
        $1 == "kernel" && /\/hwcheck-vmlinuz-/ { ours[count] = 1 }
        $1 == "kernel" && $2 ~ /vmlinu/ { linux[count] = 1 }
        END {
            for (i in added) if (!(i in ours)) shift++
            for (i = 1; i <= count; i++) if (!(i in ours)) boots[kept++] = (i in linux)
            for (i = 1; i <= NR; i++) {
                line = text[i]
                if (line == end || ((i in entry) && (entry[i] in ours))) continue
                if (sub(/^#hwcheck# /, "", line) && shift && match(line, /[0-9]+/)) {
                    moved = substr(line, RSTART, RLENGTH) + shift
                    if (line ~ /default/ && !boots[moved]) moved = 0
                    line = substr(line, 1, RSTART - 1) moved substr(line, RSTART + RLENGTH)
                }
                print line
            }
        }' "$MENU"
}

legacy_boots_ours() {
    awk -v image="/hwcheck-vmlinuz-$(default_release) " '
        /^[ \t]*default[ \t=]/ { chosen = $0; gsub(/default|[ \t=]/, "", chosen) }
        $1 == "title" { count++ }
        $1 == "kernel" && chosen == (count - 1) "" && index($0 " ", image) { found = 1 }
        END { exit !found }' "$MENU"
}

# With UPDATEDEFAULT=yes, a Red Hat kernel update makes itself the default.
legacy_hold_default() {
    [ -f "$UPDATE_POLICY" ] || return 0
    edit='s/^#hwcheck# //'
    [ ! -f "$STATE/default" ] || edit='s/^[[:space:]]*UPDATEDEFAULT=/#hwcheck# &/'
    sed "$edit" "$UPDATE_POLICY" >"$HERE/policy"
    cmp -s "$HERE/policy" "$UPDATE_POLICY" || replace "$UPDATE_POLICY" <"$HERE/policy"
}

legacy_block() {
    echo "$BEGIN"
    accepted=$(default_release)
    if [ $# -eq 0 ]; then
        printf 'default 0\nfallback 1\n'
    else
        if [ "$accepted" = "$RUNNING" ]; then
            previous=1
        else
            previous=$(legacy_original | legacy_running | sed 1q)
            [ -n "$previous" ] || refuse "$RUNNING has left the menu. Reboot the node first."
            previous=$((previous + 1))
            [ -z "$accepted" ] || previous=$((previous + 1))
        fi
        if have grub-set-default; then
            printf 'default saved\nfallback %s\n' "$previous"
            legacy_entry "Linux $1, on trial" "$1" "$2" "savedefault $previous"
        else
            printf 'default %s\nfallback %s\n' "$previous" "$previous"
            legacy_entry "Linux $1, on trial" "$1" "$2"
        fi
    fi
    [ -z "$accepted" ] || legacy_entry "Linux $accepted" "$accepted" "$(default_arguments)"
    echo "$END"
}

legacy_write() {
    if [ $# -gt 0 ] || [ -f "$STATE/default" ]; then
        legacy_block "$@" >"$HERE/block"
        # Debian's update-grub rewrites all that is between its own marks.
        legacy_original | awk -v block="$HERE/block" '
            !done && ($1 == "title" || /^### BEGIN AUTOMAGIC/) {
                while ((getline line <block) > 0) print line
                done = 1
            }
            /^[ \t]*(default|fallback)[ \t=]/ { printf "#hwcheck# " }
            { print }' >"$HERE/menu"
    else
        legacy_original >"$HERE/menu"
    fi
    replace "$MENU" <"$HERE/menu"
    legacy_hold_default
}

legacy_arm() {
    if have grub-set-default; then
        if [ -f "$GRUB/default" ] && [ ! -f "$STATE/stock.saved-entry" ]; then
            cp "$GRUB/default" "$STATE/stock.saved-entry"
        fi
        grub-set-default 0
    else
        echo 'savedefault --default=0 --once' | grub --batch --no-floppy >"$HERE/said" 2>&1
        if grep Error "$HERE/said"; then die "GRUB did not take the one-time boot."; fi
    fi
}

legacy_disarm() {
    if [ -f "$STATE/stock.saved-entry" ]; then
        cat "$STATE/stock.saved-entry" >"$GRUB/default"
        rm "$STATE/stock.saved-entry"
    elif ! have grub-set-default; then
        echo 'savedefault --default=0' | grub --batch --no-floppy >/dev/null 2>&1
    fi
}

legacy_ignored() { have grub-set-default && [ "$(sed 1q "$GRUB/default" | tr -d '\0')" = 0 ]; }
