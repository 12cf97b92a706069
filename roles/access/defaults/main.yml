# meta/argument_specs.yml and docs/roles.md describe each of these.
hwcheck_access_enabled: true
hwcheck_access_level: user
hwcheck_access_tighten: false
hwcheck_access_group: hwcheck
# hwcheck_access_gid is unset
hwcheck_access_users: []
hwcheck_access_energy: false
hwcheck_access_msr: false
hwcheck_access_modules: []
# hwcheck_access_nmi_watchdog is unset
hwcheck_access_user_read: false
# hwcheck_access_nofile is unset
# hwcheck_access_memlock is unset
# hwcheck_access_job_level is unset
hwcheck_access_job_comment: hwcheck
hwcheck_access_job_hooks: /etc/slurm
hwcheck_access_job_slurm_bin: /usr/bin
