# shellcheck shell=sh
# A build lives in one folder on the build host, and goes on if the connection breaks.

BUILD=$BUILD_DIR/$KEY
LOG=$BUILD/build.log
RESULT=$BUILD/kernel.tar.gz

building() {
    pid=$(cat "$BUILD/lock/pid" 2>/dev/null) && grep -qF "$KEY" "/proc/$pid/cmdline" 2>/dev/null
}
