# meta/argument_specs.yml and docs/roles.md describe each of these.
hwcheck_undo_packages: true
