# meta/argument_specs.yml and docs/roles.md describe each of these.
hwcheck_checker_enabled: true
# hwcheck_checker_file is unset
hwcheck_checker_write_spec: true
hwcheck_checker_spec: {}
