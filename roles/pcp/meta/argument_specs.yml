argument_specs:
  main:
    short_description: Runs Performance Co-Pilot with its perfevent agent
    options:
      hwcheck_pcp_enabled:
        type: bool
        default: false
        description: Whether setup.yml applies the role.
      hwcheck_pcp_events:
        type: list
        elements: str
        description: >-
          What the perfevent agent counts. Unset, power.energy-pkg and power.energy-ram, each where the
          machine has it. PMU.EVENT, from sysfs, is opened on the CPUs that the
          kernel names: for RAPL, one on each socket. A libpfm name is opened on every CPU, but
          rapl::RAPL_ENERGY_PKG and its like also give one instance for each socket.
      hwcheck_pcp_metrics:
        type: list
        elements: str
        default: [kernel.all.cpu.user]
        description: Further metrics that must yield values, and that pmdumptext samples.
      hwcheck_pcp_workers:
        type: str
        default: all
        description: The inventory group that runs the agent and that pmdumptext samples.
      hwcheck_pcp_collectors:
        type: list
        elements: str
        default: []
        description: The hosts that may fetch from pmcd. With none it listens on loopback only.
      hwcheck_pcp_pmdumptext:
        type: bool
        default: false
        description: For the collector. Install pmdumptext, and verify that every worker answers.
      hwcheck_pcp_stop_services:
        type: list
        elements: str
        default: [pmlogger, pmie, pmproxy]
        description: PCP's other daemons to turn off. They add noise, and two of them listen.
