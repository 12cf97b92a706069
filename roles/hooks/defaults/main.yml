# meta/argument_specs.yml and docs/roles.md describe each of these.
hwcheck_hooks_enabled: false
hwcheck_hooks_health: true
hwcheck_hooks_prolog: false
hwcheck_hooks_nhc: false
hwcheck_hooks_prometheus: false
hwcheck_hooks_drain_for: []
hwcheck_hooks_access_per_job: false
# hwcheck_hooks_user is unset
hwcheck_hooks_slurm_folder: /etc/slurm
hwcheck_hooks_slurm_bin: /usr/bin
hwcheck_hooks_nhc_folder: /etc/nhc
hwcheck_hooks_textfile_folder: /var/lib/prometheus/node-exporter
hwcheck_hooks_minutes: 15
