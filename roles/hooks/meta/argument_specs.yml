argument_specs:
  main:
    short_description: Runs the checker from Slurm, NHC or a timer for Prometheus
    options:
      hwcheck_hooks_enabled:
        type: bool
        default: false
        description: Whether setup.yml applies the role.
      hwcheck_hooks_health:
        type: bool
        default: true
        description: Install /usr/local/sbin/hwcheck-health, for Slurm's HealthCheckProgram.
      hwcheck_hooks_prolog:
        type: bool
        default: false
        description: Install a Slurm prolog in prolog.d.
      hwcheck_hooks_nhc:
        type: bool
        default: false
        description: Add check_hwcheck to NHC, and a line that calls it to nhc.conf.
      hwcheck_hooks_prometheus:
        type: bool
        default: false
        description: Install a timer that writes metrics for node_exporter.
      hwcheck_hooks_drain_for:
        type: list
        elements: str
        default: []
        description: The causes that drain a node. With none, the hooks only report.
      hwcheck_hooks_access_per_job:
        type: bool
        default: false
        description: >-
          Set this if your own prolog grants access to counters. Lack of access then never drains a
          node.
      hwcheck_hooks_user:
        type: str
        description: >-
          The user to check as, which you must set if you use the role site. By default root, who
          also tries access as the user nobody.
      hwcheck_hooks_slurm_folder:
        type: str
        default: /etc/slurm
        description: The folder whose prolog.d gets the prolog.
      hwcheck_hooks_slurm_bin:
        type: str
        default: /usr/bin
        description: The folder that holds scontrol.
      hwcheck_hooks_nhc_folder:
        type: str
        default: /etc/nhc
        description: The folder that holds nhc.conf and scripts/.
      hwcheck_hooks_textfile_folder:
        type: str
        default: /var/lib/prometheus/node-exporter
        description: The folder that node_exporter's textfile collector reads.
      hwcheck_hooks_minutes:
        type: int
        default: 15
        description: The time between two runs of the timer.
