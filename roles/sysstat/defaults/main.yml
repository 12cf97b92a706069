# meta/argument_specs.yml and docs/roles.md describe each of these.
hwcheck_sysstat_enabled: true
