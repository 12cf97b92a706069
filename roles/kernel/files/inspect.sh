# shellcheck shell=sh
# Changes nothing.
check_loader
find_init
need_programs tar gzip depmod sha1sum

if [ "$CONFIG_FROM" = node ]; then
    stock_config >"$HERE/config" ||
        die "This node has no config for $RUNNING in /boot or /proc. Set hwcheck_kernel_config."
    report config "$(sha1sum <"$HERE/config" | cut -c1-40)"
fi
installed=
for record in "$STATE"/kernels/*.done; do
    if [ -f "$record" ] && [ -f "/boot/hwcheck-vmlinuz-$(cat "${record%.done}")" ]; then
        installed="$installed $(basename "$record" .done)"
    fi
done
report installed "$installed"
report machine "$(uname -m)"
report running "$RUNNING"
if [ "$(default_release)" = "$RUNNING" ] && [ ! -f "$TIMER" ] && "${LOADER}_boots_ours"; then
    report settled "$(default_token)"
fi
