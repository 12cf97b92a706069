argument_specs:
  main:
    short_description: Installs the single-file checker and the spec of what was provisioned
    options:
      hwcheck_checker_enabled:
        type: bool
        default: true
        description: Whether setup.yml applies the role.
      hwcheck_checker_file:
        type: str
        description: A file on the controller that `hwcheck pack` wrote. By default one is packed.
      hwcheck_checker_write_spec:
        type: bool
        default: true
        description: Whether to write /etc/hwcheck/hwcheck.toml from the roles' variables.
      hwcheck_checker_spec:
        type: dict
        default: {}
        description: Further tables and keys for that spec. Lists are added to.
