# shellcheck shell=sh
# Changes nothing.
measurers >/dev/null
if [ -x "$PREFIX/bin/perfex" ] && [ -x "$PREFIX/bin/hwcheck-perfctr-loop" ]; then
    report stamp "$(cat "$STATE/stamp" 2>/dev/null || :)"
fi
