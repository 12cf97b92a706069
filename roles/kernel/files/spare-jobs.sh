# shellcheck shell=sh
# Comes before a reboot. The node may have been put back in service since the wait for its jobs.

# A trial that is under way has had its reboot.
if [ -z "$DESPITE_JOBS" ] && [ "$(trial_token)" != "${TOKEN-none}" ] &&
    grep -qas '^slurmstepd: \[[0-9]' /proc/[0-9]*/cmdline; then
    die "It runs a job of Slurm, so it was not rebooted. Drain it, or set hwcheck_rollout_despite_jobs."
fi
