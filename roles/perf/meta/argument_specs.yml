argument_specs:
  main:
    short_description: Installs a perf that suits the kernel
    options:
      hwcheck_perf_enabled:
        type: bool
        default: true
        description: Whether setup.yml applies the role.
      hwcheck_perf_packages:
        type: list
        elements: str
        default: []
        description: Packages to install in place of the distribution's usual ones.
