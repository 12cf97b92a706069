# shellcheck shell=sh
# What of the node goes into a build's key. Changes nothing.
if [ -n "$TO_INSTALL" ]; then
    check_loader
    find_init
    need_programs tar gzip depmod sha1sum
fi

if [ "$CONFIG_FROM" = node ]; then
    stock_config >"$HERE/config" ||
        die "This node has no config for $RUNNING in /boot or /proc. Set hwcheck_kernel_config."
    report config "$(sha1sum <"$HERE/config" | cut -c1-40)"
fi
report machine "$(uname -m)"
