argument_specs:
  main:
    short_description: Installs sysstat and numactl, and starts collecting
    options:
      hwcheck_sysstat_enabled:
        type: bool
        default: true
        description: Whether setup.yml applies the role.
