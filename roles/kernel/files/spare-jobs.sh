# shellcheck shell=sh
# Comes before a reboot. The node may have been put back in service since the wait for its jobs.

# Prints the scheduler of a job that runs here. hwcheck_jobs.py does this where there is Python.
busy_scheduler() {
    if grep -qas '^slurmstepd: \[[0-9]' /proc/[0-9]*/cmdline; then
        echo Slurm
        return
    fi
    # Only root's names count, since any user can give a process any name.
    grep -Ehs '^(Name|Pid|PPid|Uid):' /proc/[0-9]*/status | awk '
        { field[$1] = $2 }
        $1 == "Uid:" && $2 == 0 { daemon[field["Pid:"]] = field["Name:"] }
        $1 == "Uid:" && $2 != 0 { has_users_child[field["PPid:"]] = 1 }
        END {
            for (pid in daemon) {
                if (daemon[pid] == "sge_shepherd") found = "Grid Engine"
                if (daemon[pid] == "condor_starter") found = "HTCondor"
                if (daemon[pid] == "pbs_mom" && pid in has_users_child) found = "PBS"
                if (daemon[pid] == "sbatchd" && pid in has_users_child) found = "LSF"
            }
            print found
        }'
}

# A trial that is under way has had its reboot.
if [ -z "$DESPITE_JOBS" ] && [ "$(trial_token)" != "${TOKEN-none}" ]; then
    scheduler=$(busy_scheduler)
    [ -z "$scheduler" ] ||
        die "It runs a job of $scheduler, so it was not rebooted. Drain it, or set hwcheck_rollout_despite_jobs."
fi
