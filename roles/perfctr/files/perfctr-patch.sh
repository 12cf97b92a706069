# shellcheck shell=sh
# Part of the kernel's build: puts perfctr into the tree.

# Prints the patch for a name. Some of perfctr's aliases lead to patches that it lacks.
resolve_patch() {
    for name in "$1" $(awk -F/ -v name="$1" '$1 == name { print $2 }' "$PERFCTR/patches/aliases"); do
        if [ -f "$PERFCTR/patches/patch-kernel-$name" ]; then
            echo "$name"
            return
        fi
    done
    return 1
}

# The names under which a patch for $VERSION may be kept, the closest first.
candidates() {
    # A rebuild such as 2.6.9-67.0.4.EL.cern is Red Hat's kernel.
    redhat=$(echo "$VERSION" | sed 's/\.EL.*/.EL/; s/\.el5.*/.el5/')
    echo "$VERSION" "$redhat-redhat" "$VERSION-suse"
    # Then the kernel that this one is an update of.
    echo "$redhat" | sed -n 's/^\([0-9.]*-[0-9]*\)\.[0-9.]*\(EL\|el5\)$/\1.\2-redhat/p
        s/^\(2\.6\.[0-9]*\)\.[0-9]*$/\1/p'
}

refuse_kernel() {
    die "$1
It has patches for: $(cd "$PERFCTR/patches" && echo patch-kernel-* | sed 's/patch-kernel-//g')
hwcheck_perfctr_patch chooses one of them for a kernel that is close to it.
Since Linux 2.6.31, perf_event replaces perfctr and needs no patch: leave hwcheck_perfctr_enabled
off, and setup.yml installs perf and PAPI."
}

choose_patch() {
    if [ -n "$PERFCTR_PATCH" ]; then
        resolve_patch "$PERFCTR_PATCH" || refuse_kernel "perfctr has no patch named $PERFCTR_PATCH."
        return
    fi
    for candidate in $(candidates); do
        if resolve_patch "$candidate"; then return; fi
    done
    refuse_kernel "perfctr has no patch for Linux $VERSION."
}

extend_tree() {
    unpack_perfctr "$IN/perfctr-source" "$WORK/perfctr"
    chosen=$(choose_patch)
    echo "perfctr's patch $chosen, for Linux $VERSION"
    # update-kernel exits 0 whatever becomes of the patch, and an ARCH of ours would mislead it.
    try_patch "$PERFCTR/patches/patch-kernel-$chosen" "$chosen"
    find . -name '*.rej' -exec rm {} ';'
    (unset ARCH && sh "$PERFCTR/update-kernel" -p "$chosen")
    [ -z "$(find . -name '*.rej')" ] || die "update-kernel left rejected hunks."
    if [ ! -f drivers/perfctr/Kconfig ] || [ ! -f include/linux/perfctr.h ]; then
        die "update-kernel did not copy the driver."
    fi
}
