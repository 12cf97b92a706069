# shellcheck shell=sh
# GRUB 2: our entries are in custom.cfg, so grub.cfg is never rewritten.

first_file() {
    for file; do [ ! -f "$file" ] || break; done
    [ ! -f "$file" ] || echo "$file"
}

# The last of each is where kernel-install puts it for an entry of the Boot Loader Specification.
running_image() {
    first_file "/boot/hwcheck-vmlinuz-$RUNNING" "/boot/vmlinuz-$RUNNING" "/boot/vmlinux-$RUNNING" \
        "/boot/Image-$RUNNING" /boot/*/"$RUNNING/linux"
}

running_initrd() {
    first_file "/boot/hwcheck-initrd-$RUNNING" "/boot/initrd.img-$RUNNING" \
        "/boot/initramfs-$RUNNING.img" "/boot/initrd-$RUNNING" /boot/*/"$RUNNING"/initrd*
}

grub2_check() {
    check_grub_can_write
    for needed in custom.cfg load_env menuentry_id_option; do
        grep -q "$needed" "$CONFIG" || refuse "$CONFIG does not use $needed."
    done
    [ -s "$GRUB/grubenv" ] || refuse "$GRUB/grubenv is missing ($TOOL-editenv - create)."
    layers=$("$TOOL-probe" --target=abstraction "$GRUB/grubenv" | tr -d ' \n')
    form=$("$TOOL-probe" --target=fs "$GRUB/grubenv")
    case $layers:$form in
    ?*:* | :btrfs | :zfs) refuse "GRUB cannot write $GRUB/grubenv on ${layers:-$form}." ;;
    esac
    [ -n "$(running_image)" ] || refuse "the running kernel, $RUNNING, is not in /boot to go back to."
}

# Quotes each argument, since GRUB reads ; $ and more as a shell does.
grub2_quote() {
    printf '%s\n' "$1" | awk -v q="'" '{
        for (i = 1; i <= length($0) + 1; i++) {
            c = substr($0, i, 1)
            if (c == "\"") inside = !inside
            else if (c == "" || (c == " " && !inside)) {
                if (word != "") printf " %s", q word q
                word = ""
            } else word = word (c == q ? q "\\" q q : c)
        } }'
}

# grub2_entry ID TITLE IMAGE INITRD ARGUMENTS [LAST LINE]
grub2_entry() {
    suffix=$(sed -n 's/^[[:space:]]*linux\(efi\|16\)[[:space:]].*vmlinu.*/\1/p' "$CONFIG" | head -n 1)
    uuid=$("$TOOL-probe" --target=fs_uuid "$3")
    path=$("$TOOL-mkrelpath" "$3")
    echo "menuentry '$2' --unrestricted --id $1 {"
    if grep -q '^function load_video' "$CONFIG"; then echo "  load_video"; fi
    echo "  insmod gzio"
    echo "  search --no-floppy --fs-uuid --set=root $uuid"
    printf '%s\n' "  linux$suffix $path$(grub2_quote "$5")"
    [ ! -f "$4" ] || echo "  initrd$suffix $("$TOOL-mkrelpath" "$4")"
    [ -z "${6-}" ] || echo "  $6"
    echo "}"
}

grub2_block() {
    echo "$BEGIN"
    accepted=$(default_release)
    if [ -n "$accepted" ]; then
        grub2_entry hwcheck-default "Linux $accepted" "/boot/hwcheck-vmlinuz-$accepted" \
            "/boot/hwcheck-initrd-$accepted" "$(default_arguments)"
        # shellcheck disable=SC2016
        echo 'if [ "$boot_once" != true ]; then set default=hwcheck-default; set fallback=0; fi'
    fi
    if [ $# -gt 0 ]; then
        # Without the reboot, an image that does not load leaves GRUB at its menu.
        grub2_entry hwcheck-trial "Linux $1, on trial" "/boot/hwcheck-vmlinuz-$1" \
            "/boot/hwcheck-initrd-$1" "$2" "boot; reboot"
        # The usual default may be a newer kernel that this node has never run.
        grub2_entry hwcheck-previous "Linux $RUNNING, as before the trial" "$(running_image)" \
            "$(running_initrd)" "$(running_arguments)" "boot; reboot"
        # An entry is chosen only after GRUB has noted that it must not be chosen again.
        # Red Hat's GRUB reads the grubenv beside its menu, which need not be the one at $prefix.
        cat <<'EOF'
set hwcheck_env="$config_directory/grubenv"
if [ ! -f "$hwcheck_env" ]; then set hwcheck_env="$prefix/grubenv"; fi
if [ "$hwcheck_boot" = trial ]; then
  set hwcheck_boot=previous
  if save_env -f "$hwcheck_env" hwcheck_boot; then set default=hwcheck-trial; fi
elif [ "$hwcheck_boot" = previous ]; then
  set hwcheck_boot=
  if save_env -f "$hwcheck_env" hwcheck_boot; then set default=hwcheck-previous; fi
fi
EOF
    fi
    echo "$END"
}

grub2_write() {
    {
        [ ! -f "$MENU" ] || sed "/^$BEGIN/,/^$END/d" "$MENU" | awk 1
        if [ $# -gt 0 ] || [ -f "$STATE/default" ]; then grub2_block "$@"; fi
    } >"$HERE/menu"
    if [ -s "$HERE/menu" ]; then
        "$TOOL-script-check" "$HERE/menu" || die "GRUB would not understand $MENU."
        replace "$MENU" <"$HERE/menu"
    else
        rm -f "$MENU"
    fi
}

grub2_arm() { "$TOOL-editenv" "$GRUB/grubenv" set hwcheck_boot=trial; }
grub2_disarm() { "$TOOL-editenv" "$GRUB/grubenv" unset hwcheck_boot; }
grub2_ignored() { "$TOOL-editenv" "$GRUB/grubenv" list | grep -qx hwcheck_boot=trial; }
grub2_boots_ours() { grep -qs 'set default=hwcheck-default' "$MENU"; }
