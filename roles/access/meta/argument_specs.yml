argument_specs:
  main:
    short_description: Lets users count, at the least privilege that they need
    options:
      hwcheck_access_enabled:
        type: bool
        default: true
        description: Whether setup.yml applies the role.
      hwcheck_access_level:
        type: str
        choices: [user, kernel, system]
        default: user
        description: What every user may count. perf_event_paranoid becomes 2, 1 or 0.
      hwcheck_access_tighten:
        type: bool
        default: false
        description: Also close a node that is more open than the level.
      hwcheck_access_group:
        type: str
        default: hwcheck
        description: The measurement group, which gets energy and MSR access. Made if needed.
      hwcheck_access_gid:
        type: int
        description: The id that the group gets if it has to be made.
      hwcheck_access_users:
        type: list
        elements: str
        default: []
        description: Members of the group.
      hwcheck_access_energy:
        type: bool
        default: false
        description: Let the group read powercap's energy counters, and load the RAPL drivers.
      hwcheck_access_msr:
        type: bool
        default: false
        description: Load msr and let the group read its devices. Programs also need CAP_SYS_RAWIO.
      hwcheck_access_modules:
        type: list
        elements: str
        default: []
        description: Kernel modules to load, now and at boot.
      hwcheck_access_nmi_watchdog:
        type: bool
        description: False frees the counter that the NMI watchdog holds. Unset leaves it.
      hwcheck_access_user_read:
        type: bool
        default: false
        description: Allow reading counters without a system call.
      hwcheck_access_nofile:
        type: int
        description: The least limit on open files for every login.
      hwcheck_access_memlock:
        type: raw
        description: The least limit on locked memory for every login, in KiB or "unlimited".
      hwcheck_access_job_level:
        type: str
        choices: [kernel, system]
        description: Install a Slurm prolog and epilog that give this level to one exclusive job.
      hwcheck_access_job_comment:
        type: str
        default: hwcheck
        description: The word in its --comment by which a job asks for that level.
      hwcheck_access_job_hooks:
        type: str
        default: /etc/slurm
        description: The folder whose prolog.d and epilog.d get the hooks.
      hwcheck_access_job_slurm_bin:
        type: str
        default: /usr/bin
        description: The folder that holds squeue.
