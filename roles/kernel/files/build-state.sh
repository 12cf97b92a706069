# shellcheck shell=sh
# A build lives in one folder on the build host, and goes on if the connection breaks.

BUILD=$BUILD_DIR/$KEY
LOG=$BUILD/build.log
RESULT=$BUILD/kernel.tar.gz

building() {
    pid=$(cat "$BUILD/lock/pid" 2>/dev/null) && grep -qF "$KEY" "/proc/$pid/cmdline" 2>/dev/null
}

# need_private PATH: nobody else can replace it, or a folder that leads to it.
need_private() {
    if [ -e "$1" ] || [ -h "$1" ]; then
        open=$(find "$1" -prune '(' ! -user 0 ! -user "$(id -u)" -o \
            -type d ! -perm -1000 '(' -perm -002 -o -perm -020 ! -group 0 ')' ')' -print)
        [ -z "$open" ] ||
            die "Other users can write to $1, and so replace the kernel. Set hwcheck_kernel_build_dir."
    fi
    [ "$1" = "$(dirname "$1")" ] || need_private "$(dirname "$1")"
}

need_private_build() {
    need_private "$RESULT"
    [ ! -d "$BUILD" ] || need_private "$(cd "$BUILD" && pwd -P)"
}

need_private_build
