argument_specs:
  main:
    short_description: Installs PAPI from the distribution or builds it from an archive
    options:
      hwcheck_papi_enabled:
        type: bool
        default: true
        description: Whether setup.yml applies the role.
      hwcheck_papi_source:
        type: str
        choices: [package, archive]
        default: package
        description: The distribution's packages, or a build from hwcheck_papi_archive.
      hwcheck_papi_events:
        type: list
        elements: str
        default: [PAPI_TOT_INS]
        description: Events that must count for the node to be ready.
      hwcheck_papi_archive:
        type: str
        description: PAPI's source archive, as a URL that the node fetches or a file on the controller.
      hwcheck_papi_sha256:
        type: str
        description: The archive's checksum.
      hwcheck_papi_version:
        type: str
        description: The version in the module's name and in the default prefix.
      hwcheck_papi_prefix:
        type: str
        description: Where the build is installed. By default /opt/hwcheck/papi/VERSION.
      hwcheck_papi_components:
        type: list
        elements: str
        default: []
        description: Components to build beside the default ones. Each must then be active.
      hwcheck_papi_configure_args:
        type: list
        elements: str
        default: []
        description: Further arguments for configure.
      hwcheck_papi_build_packages:
        type: list
        elements: str
        default: []
        description: Further packages that the components need.
      hwcheck_papi_modulefiles:
        type: str
        default: /opt/hwcheck/modulefiles
        description: The folder that gets the modulefile papi/VERSION.
