# shellcheck shell=sh
report running "$RUNNING"
if [ -z "$(trial_token)" ] && [ -f "$TIMER" ] && find_loader; then
    end_trial
    changed
fi
