argument_specs:
  main:
    short_description: Turns off what makes measurements vary
    options:
      hwcheck_quiet_enabled:
        type: bool
        default: false
        description: Whether setup.yml applies the role.
      hwcheck_quiet_governor:
        type: str
        description: >-
          Every CPU's frequency governor, or "unchanged". By default performance, where the node has
          governors.
      hwcheck_quiet_turbo:
        type: raw
        description: >-
          Whether turbo (boost) is on, or "unchanged". By default off, where the kernel controls it.
      hwcheck_quiet_hugepages:
        type: str
        choices: [always, madvise, never, unchanged]
        default: madvise
        description: Transparent huge pages.
      hwcheck_quiet_numa_balancing:
        type: raw
        default: false
        description: Whether the kernel moves pages between NUMA nodes, or "unchanged".
