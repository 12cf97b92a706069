# meta/argument_specs.yml and docs/roles.md describe each of these.
hwcheck_perf_enabled: true
hwcheck_perf_packages: []
