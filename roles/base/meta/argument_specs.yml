argument_specs:
  main:
    short_description: Checks the variables and the system before any other role changes anything
    options:
      hwcheck_base_target:
        type: str
        choices: [auto, node, container, image]
        default: auto
        description: >-
          What kind of host this is. The running kernel's settings are changed only on a node.
      hwcheck_base_package_folder:
        type: str
        description: A folder of .deb or .rpm files on the node, used in place of its repositories.
      hwcheck_base_pipelining:
        type: bool
        default: true
        description: >-
          Use one SSH call for each task, which is faster. Turn it off where sudo has requiretty.
