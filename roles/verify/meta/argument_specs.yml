argument_specs:
  main:
    short_description: Proves as an ordinary user that the node is ready
    options:
      hwcheck_verify_enabled:
        type: bool
        default: true
        description: Whether setup.yml applies the role.
      hwcheck_verify_user:
        type: str
        description: Who to check as. By default the measurement group's first member, or nobody.
      hwcheck_verify_strict:
        type: bool
        default: false
        description: Fail on warnings too.
      hwcheck_verify_thorough:
        type: bool
        default: false
        description: Add the proofs that take a second or more.
      hwcheck_verify_report_folder:
        type: str
        description: A folder on the controller that gets each host's report as HOST.json.
