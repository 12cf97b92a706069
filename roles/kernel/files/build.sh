# shellcheck shell=sh
# Starts a copy of itself in the background, which builds the kernel.

IN=$BUILD/in
WORK=$BUILD/work

stage() {
    echo "$1" >"$BUILD/stage"
    echo "== $1"
}

kmake() { eval "make $MAKE_ARGUMENTS \"\$@\""; }

# try_patch FILE NAME
try_patch() {
    patch -p1 -N -f --dry-run <"$1" >"$WORK/dry-run" 2>&1 && return
    cat "$WORK/dry-run"
    if patch -p1 -R -f -s --dry-run <"$1" >/dev/null; then
        die "The source already has the patch $2."
    fi
    die "The patch $2 does not fit Linux $VERSION.
$(grep -B1 -E '^Hunk.*FAILED|find file|^patch: ' "$WORK/dry-run" | head -n 10)"
}

apply_patches() {
    for file in "$IN"/patch-*; do
        [ -f "$file" ] || continue
        try_patch "$file" "${file#"$IN"/patch-????-}"
        patch -p1 -N -f -s <"$file"
    done
}

name_release() {
    # EXTRAVERSION is in a header that every file includes, which would defeat a compiler cache.
    if grep -qs 'localversion\*' Makefile scripts/setlocalversion; then
        echo "-hwcheck.$KEY" >localversion-hwcheck
    else
        sed "s/^\(EXTRAVERSION *=.*[^ ]\) *\$/\1-hwcheck.$KEY/
             s/^EXTRAVERSION *= *\$/EXTRAVERSION = -hwcheck.$KEY/" Makefile >Makefile.new
        mv Makefile.new Makefile
    fi
}

# A distribution's config counts on files and later steps that only its own builders have.
adapt_config() {
    # By default the build signs the modules itself, as a locked-down kernel needs them to be.
    edits='/CONFIG_MODULE_SIG_ALL[= ]/d'
    # SUSE's modprobe would refuse every module, as none is on its list of supported ones.
    edits="$edits; s/^\\(CONFIG_SUSE_KERNEL_SUPPORTED\\)=y/# \\1 is not set/"
    for option in SYSTEM_TRUSTED_KEYS SYSTEM_REVOCATION_KEYS MODULE_SIG_KEY EFI_SBAT_FILE; do
        file=$(sed -n "s/^CONFIG_$option=\"\(.*\)\"/\1/p" .config)
        [ -z "$file" ] || [ -f "$file" ] || edits="$edits; /^CONFIG_$option=/d"
    done
    sed "$edits" .config >.config.new
    mv .config.new .config
}

# Reads lines of either form into `name` and `value`.
# shellcheck disable=SC2016
OPTION='{ name = "" }
    /^CONFIG_/ { name = $0; sub(/=.*/, "", name); value = substr($0, length(name) + 2) }
    /^# CONFIG_.* is not set/ { name = $2; value = "n" }
    FILENAME == ARGV[1] { if (name != "") wanted[name] = value; next }'

configure() {
    if [ -n "$CONFIG_TARGET" ]; then kmake "$CONFIG_TARGET"; else cp "$IN/base.config" .config; fi
    adapt_config
    awk "$OPTION"' !(name in wanted)' "$IN/wanted.config" .config >.config.new
    cat .config.new "$IN/wanted.config" >.config
    if grep -qs olddefconfig scripts/kconfig/Makefile; then
        kmake olddefconfig
    else
        yes '' | kmake oldconfig
    fi
    lost=$(awk "$OPTION"' name != "" { got[name] = value }
        END { for (name in wanted) {
            value = (name in got) ? got[name] : "n"
            if (value != wanted[name]) print "  " name ": asked for " wanted[name] ", got " value
        } }' "$IN/wanted.config" .config | sort)
    [ -z "$lost" ] || die "These options are unknown to Linux $VERSION, or depend on others:
$lost"
}

check_compile_space() {
    per_option=500
    if grep -q '^CONFIG_DEBUG_INFO=y' .config; then per_option=4000; fi
    needed=$(($(grep -c '=[ym]$' .config) * per_option))
    [ "$SPACE_MB" -eq 0 ] || needed=$((SPACE_MB * 1024))
    need_space . "$needed" "compiling (hwcheck_kernel_build_space_mb)"
}

find_image() {
    for image in "$(kmake -s image_name 2>/dev/null || :)" arch/*/boot/bzImage vmlinux; do
        [ ! -f "$image" ] || return 0
    done
    die "The build left no kernel image."
}

pack() {
    release=$(cat include/generated/utsrelease.h include/linux/utsrelease.h include/linux/version.h \
        2>/dev/null | sed -n 's/^#define UTS_RELEASE "\(.*\)"/\1/p' | head -n 1)
    case $release in
    *[!A-Za-z0-9._+~-]*) die "The release '$release' cannot be part of a file's name." ;;
    *"-hwcheck.$KEY"*) ;;
    *) die "The release '$release' lacks -hwcheck.$KEY, and might replace another kernel." ;;
    esac
    out=$WORK/out
    modules=$out/lib/modules/$release
    mkdir -p "$modules"
    if grep -q '^CONFIG_MODULES=y' .config; then
        kmake INSTALL_MOD_PATH="$out" INSTALL_MOD_STRIP=1 DEPMOD=/bin/true modules_install
    fi
    rm -f "$modules/build" "$modules/source"
    find_image
    cp "$image" "$out/vmlinuz"
    cp System.map "$out/System.map"
    cp .config "$out/config"
    echo "$release" >"$out/release"
    tar -czf "$RESULT.new" -C "$out" release vmlinuz System.map config -C "$out/lib/modules" "$release"
    mv "$RESULT.new" "$RESULT"
}

build() {
    mkdir -m 700 "$WORK"
    stage unpacking
    unpack_source
    if [ -f .config ] || [ -f .version ] || [ -f System.map ]; then kmake mrproper; fi
    stage patching
    if have extend_tree; then extend_tree; fi
    apply_patches
    name_release
    stage configuring
    if grep -qs 'lexer.l\|lexer.lex' scripts/kconfig/Makefile; then need_programs flex bison bc; fi
    configure
    check_compile_space
    stage compiling
    [ "$JOBS" -gt 0 ] || JOBS=$(getconf _NPROCESSORS_ONLN)
    kmake -j"$JOBS" all
    stage packing
    pack
    cd /
    rm -rf "$WORK" "$IN"
}

start() {
    need_programs make patch tar gzip
    case " $MAKE_ARGUMENTS" in
    *" ARCH="*) ;;
    *) [ "$(uname -m)" = "$MACHINE" ] || die "The build host is $(uname -m) and the node is $MACHINE.
Choose another hwcheck_kernel_build_host, or put ARCH= in hwcheck_kernel_make_arguments." ;;
    esac
    mkdir -p "$BUILD"
    need_private_build
    # Another play may be starting this very build.
    if ! mkdir "$BUILD/lock" 2>/dev/null; then
        sleep 2
        if building; then return; fi
    fi
    rm -rf "$WORK" "$IN"
    need_space "$BUILD" "$(kilobytes "$HERE")" "the source"
    cp -R "$HERE" "$IN"
    echo starting >"$BUILD/stage"
    : >"$LOG"
    trap '' HUP
    cd /
    detach='nohup'
    if have setsid; then detach='setsid'; fi
    $detach /bin/sh "$IN/script" build </dev/null >"$LOG" 2>&1 &
    echo $! >"$BUILD/lock/pid"
    changed
}

if [ "${1-}" = build ]; then
    trap 'rm -rf "$BUILD/lock"' EXIT
    build
else
    start
fi
