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
        description: >-
          The user to check as. By default the first member of hwcheck_access_group, or else the
          user nobody.
      hwcheck_verify_strict:
        type: bool
        default: false
        description: Fail on warnings too.
      hwcheck_verify_thorough:
        type: bool
        default: false
        description: Also run the slower checks, which take a second or more.
      hwcheck_verify_report_folder:
        type: str
        description: A folder on the controller that gets each host's report as HOST.json.
