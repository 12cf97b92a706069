argument_specs:
  main:
    short_description: Set up perfctr on nodes that have only a shell and build tools
    description: With hwcheck_kernel_enabled it also patches, builds and boots the kernel.
    options:
      hwcheck_perfctr_enabled:
        description: The role does nothing unless this is true.
        type: bool
        default: false
      hwcheck_perfctr_source:
        description: A URL, or a file on the controller. A tarball of perfctr 2.6, or of a PAPI that carries it (7.0.0 does).
        type: str
        default: ""
      hwcheck_perfctr_source_sha256:
        description: The source's SHA-256.
        type: str
        default: ""
      hwcheck_perfctr_patch:
        description: One of perfctr's patches, such as 2.6.9-67.EL-redhat. By default the kernel's version decides.
        type: str
        default: ""
      hwcheck_perfctr_module:
        description: Build the driver as a module, and not into the kernel.
        type: bool
        default: true
      hwcheck_perfctr_prefix:
        description: Where perfex, libperfctr and its headers go.
        type: str
        default: /usr/local
      hwcheck_perfctr_libdir:
        description: Where libperfctr goes. By default lib or lib64 under the prefix, as is the system's custom.
        type: str
        default: ""
      hwcheck_perfctr_make_arguments:
        description: Words for make when it builds libperfctr and perfex, such as "CC=gcc34".
        type: list
        elements: str
        default: []
      hwcheck_perfctr_group:
        description: >-
          The group that may use /dev/perfctr. It is added if the node lacks it. Its members can
          also count system-wide, and so watch other users' work.
        type: str
        default: perfctr
      hwcheck_perfctr_users:
        description: Users to add to that group.
        type: list
        elements: str
        default: []
      hwcheck_perfctr_verify_user:
        description: Who must be able to count. By default the first of the users, or else a member of the group.
        type: str
        default: ""
      hwcheck_perfctr_sets:
        description: Lists of events by name, each of which must fit the processor's counters at once. Quote numbers.
        type: dict
        default: {}
