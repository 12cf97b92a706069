# shellcheck shell=sh

# unpack_perfctr ARCHIVE FOLDER: sets PERFCTR to perfctr's own top folder.
unpack_perfctr() {
    untar "$1" "$2"
    # PAPI's archive also holds perfctr 2.7, whose driver has another interface.
    PERFCTR=$(find "$2" -maxdepth 5 -name update-kernel ! -path "$2/*perfctr-2.7*" | sort | tail -n 1)
    [ -n "$PERFCTR" ] || die "hwcheck_perfctr_source holds no perfctr 2.6."
    PERFCTR=${PERFCTR%/*}
}
