# shellcheck shell=sh
# Builds and installs libperfctr, perfex and the workload that proves them.

pmake() { eval "make $MAKE_ARGUMENTS \"\$@\""; }

# perfctr's top Makefile ignores failures, so its parts are made one by one.
compile() {
    pmake configure &&
        pmake -C usr.lib &&
        pmake -C examples/perfex &&
        pmake -C usr.lib install LIBDIR="$stage/lib" INCLDIR="$stage/include" &&
        pmake -C examples/perfex install BINDIR="$stage/bin" &&
        cp "$HERE/loop.c" hwcheck-perfctr-loop.c &&
        pmake -f /dev/null hwcheck-perfctr-loop &&
        cp hwcheck-perfctr-loop "$stage/bin"
}

need_programs make tar ar
change "build perfctr" || exit 0
work=$STATE/build
stage=$work/stage
rm -rf "$work" "$STATE/stamp"
trap 'cd /; rm -rf "$work"' EXIT
need_space "$STATE" $(($(kilobytes "$HERE/perfctr-source") * 10)) "perfctr's source"
unpack_perfctr "$HERE/perfctr-source" "$work"
cd "$PERFCTR" || exit
compile >"$STATE/build.log" 2>&1 || die "perfctr's library and perfex did not compile.
$(tail -n 15 "$STATE/build.log")
Log: $(uname -n):$STATE/build.log"

if [ -z "$LIBDIR" ]; then
    LIBDIR=$PREFIX/lib
    if [ "$(uname -m)" = x86_64 ] && [ -e /usr/lib64/libc.so ]; then LIBDIR=$PREFIX/lib64; fi
fi
cd "$stage" || exit
# Links last, so that each leads somewhere.
for file in $(find . -type f) $(find . -type l | sort -r); do
    case $file in
    ./lib/*) place "$file" "$LIBDIR/${file#./lib/}" ;;
    *) place "$file" "$PREFIX/${file#./}" ;;
    esac
done
ldconfig
echo "$STAMP" >"$STATE/stamp"
