# shellcheck shell=sh
# Makes the kernel that is on trial the default.

if [ "$(trial_token)" != "$TOKEN" ] || [ -f "$TIMER.expired" ]; then
    die "The trial ran out before the kernel was verified. Raise hwcheck_kernel_trial_timeout."
fi
find_loader
printf '%s\n' "$TOKEN" "$RUNNING" "$(running_arguments)" | replace "$STATE/default"
end_trial
cat "$STATE/panic" >/proc/sys/kernel/panic
changed
report running "$RUNNING"
