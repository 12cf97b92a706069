# shellcheck shell=sh
# Puts the kernel's files in place. The boot loader does not hear of them yet.

make_initrd() {
    if have mkinitramfs; then
        mkinitramfs -o "$1" "$release"
    elif have dracut; then
        dracut --force "$1" "$release"
    elif have mkinitrd && [ -f /etc/SuSE-release ]; then
        # SUSE's takes the release from the image.
        mkinitrd -k "/boot/hwcheck-vmlinuz-$release" -i "$1" -M "/boot/System.map-$release"
    elif have mkinitrd; then
        mkinitrd -f "$1" "$release"
    fi
}

archive=$HERE/kernel.tar.gz
gzip -t "$archive" || die "$KEPT_AS on the controller is damaged. Remove it, and run again."
release=$(tar -xzOf "$archive" release)
is_ours "$release" || die "$KEPT_AS holds '$release', which this role did not build."
modules=/lib/modules/$release
if [ ! -f "$STATE/kernels/$KEY" ] && { [ "$release" = "$RUNNING" ] || [ -e "$modules" ]; }; then
    die "This node already has a kernel $release, which this role did not install."
fi

mkdir -p /lib/modules
need_space /lib/modules $(($(gzip -dc "$archive" | wc -c) / 1024 + 10240)) "the kernel"
mkdir -p "$STATE/kernels"
echo 1 >"$STATE/format"
if ! is_ours "$RUNNING"; then stock_config >"$STATE/stock.config" || rm "$STATE/stock.config"; fi
remove_kernels_but "$RUNNING" "$(default_release)"
echo "$release" >"$STATE/kernels/$KEY"
changed
# What is left half done must not fill /boot.
trap '[ "$release" = "$RUNNING" ] || remove_kernel "$KEY"; rm -rf "$STATE/new"' EXIT

new=$STATE/new
rm -rf "$new"
mkdir -p "$new" "$modules"
tar -xzf "$archive" --no-same-owner -C "$new" vmlinuz System.map config
[ ! -f "$HERE/signed" ] || cp "$HERE/signed" "$new/vmlinuz"
need_space /boot $(($(kilobytes "$new") + 2048)) "the kernel"
cp "$new/vmlinuz" "/boot/hwcheck-vmlinuz-$release"
cp "$new/System.map" "/boot/System.map-$release"
cp "$new/config" "/boot/config-$release"
tar -xzf "$archive" --no-same-owner -C /lib/modules "$release"
depmod -a "$release"
make_initrd "$new/initrd" || die "The initial RAM disk for $release could not be made."
if [ -f "$new/initrd" ]; then
    need_space /boot $(($(kilobytes "$new/initrd") + 2048)) "the initial RAM disk"
    cp "$new/initrd" "/boot/hwcheck-initrd-$release"
fi
sync
trap - EXIT
rm -rf "$new"
touch "$STATE/kernels/$KEY.done"
