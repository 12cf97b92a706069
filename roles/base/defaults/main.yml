# meta/argument_specs.yml and docs/roles.md describe each of these.
hwcheck_base_target: auto
# hwcheck_base_package_folder is unset
hwcheck_base_pipelining: true
