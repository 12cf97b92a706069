# shellcheck shell=sh
if building; then
    compiled=$(grep -c '^  CC ' "$LOG" || :)
    report progress "$(cat "$BUILD/stage"): $compiled files compiled. Log: $(uname -n):$LOG"
elif [ -f "$RESULT" ]; then
    report file "$RESULT"
else
    # In a parallel build the first error may be far from the end.
    die "The kernel was not built. It stopped at: $(cat "$BUILD/stage").
$(grep -E 'error:|Error [0-9]' "$LOG" | head -n 5)
$(tail -n 20 "$LOG")
Log: $(uname -n):$LOG"
fi
