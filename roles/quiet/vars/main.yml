quiet_turbo: "{{ hwcheck.quiet.turbo not in ['unchanged', none] and hwcheck.quiet.turbo | bool }}"
quiet_balancing: "{{ hwcheck.quiet.numa_balancing != 'unchanged' and hwcheck.quiet.numa_balancing | bool }}"
quiet_settings:
  - path: /sys/devices/system/cpu/cpufreq/policy*/scaling_governor
    value: "{{ hwcheck.quiet.governor or 'performance' }}"
    if_missing: "hwcheck_quiet_governor: the kernel does not control this node's frequency."
    only_if: "{{ hwcheck.quiet.governor != 'unchanged' }}"
  - path: /sys/devices/system/cpu/intel_pstate/no_turbo
    value: "{{ '0' if quiet_turbo else '1' }}"
    only_if: "{{ hwcheck.quiet.turbo != 'unchanged' }}"
  - path: /sys/devices/system/cpu/cpufreq/boost
    value: "{{ '1' if quiet_turbo else '0' }}"
    only_if: "{{ hwcheck.quiet.turbo != 'unchanged' }}"
  - path: /sys/kernel/mm/transparent_hugepage/enabled
    value: "{{ hwcheck.quiet.hugepages }}"
    only_if: "{{ hwcheck.quiet.hugepages != 'unchanged' }}"
  - path: /proc/sys/kernel/numa_balancing
    value: "{{ '1' if quiet_balancing else '0' }}"
    only_if: "{{ hwcheck.quiet.numa_balancing != 'unchanged' }}"

quiet_tuned: "{{ hwcheck_node.tuned }}"
quiet_restart_tuned: [[systemctl, try-restart, tuned.service]]
