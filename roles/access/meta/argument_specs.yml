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
        description: >-
          What every user may count. `user` is their own programs (perf_event_paranoid=2), `kernel`
          adds the kernel's work for them (1), and `system` adds all that runs on a CPU (0).
      hwcheck_access_tighten:
        type: bool
        default: false
        description: Also take access away on a node that allows more than this level.
      hwcheck_access_group:
        type: str
        default: hwcheck
        description: >-
          The group whose members may read energy and model-specific registers (MSRs). It is made if
          needed.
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
        description: >-
          Let the group read the processors' energy counters (RAPL) through powercap, and load their
          drivers.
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
        description: Let every login have at least this many open files.
      hwcheck_access_memlock:
        type: raw
        description: Let every login lock at least this much memory, in KiB or "unlimited".
      hwcheck_access_job_level:
        type: str
        choices: [kernel, system]
        description: Install a Slurm prolog and epilog that give this level to one exclusive job.
      hwcheck_access_job_comment:
        type: str
        default: hwcheck
        description: The word that a job puts in its --comment to ask for that level.
      hwcheck_access_job_hooks:
        type: str
        default: /etc/slurm
        description: The folder whose prolog.d and epilog.d get the hooks.
      hwcheck_access_job_slurm_bin:
        type: str
        default: /usr/bin
        description: The folder that holds squeue.
