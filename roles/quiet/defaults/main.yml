# meta/argument_specs.yml and docs/roles.md describe each of these.
hwcheck_quiet_enabled: false
# hwcheck_quiet_governor is unset
# hwcheck_quiet_turbo is unset
hwcheck_quiet_hugepages: madvise
hwcheck_quiet_numa_balancing: false
