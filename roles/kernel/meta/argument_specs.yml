argument_specs:
  main:
    short_description: Build, install and safely boot a patched kernel
    options: &options
      hwcheck_kernel_enabled:
        description: Nothing is done without it.
        type: bool
        default: false
      hwcheck_kernel_source:
        description: >-
          A URL, or a file on the controller: a source RPM, Debian's linux-source package,
          SUSE's kernel-source package or a tarball. The controller downloads it.
        type: str
        default: ""
      hwcheck_kernel_source_sha256:
        description: The source's SHA-256.
        type: str
        default: ""
      hwcheck_kernel_devel:
        description: >-
          With SUSE's kernel-source, the kernel-devel package of the same version, which has the rest of the tree.
          A URL, or a file on the controller.
        type: str
        default: ""
      hwcheck_kernel_devel_sha256:
        description: That package's SHA-256.
        type: str
        default: ""
      hwcheck_kernel_rpm_target:
        description: What rpmbuild gets as --target. By default the node's architecture.
        type: str
        default: ""
      hwcheck_kernel_patches:
        description: Files on the controller, applied in order with patch -p1, each after a dry run.
        type: list
        elements: str
        default: []
      hwcheck_kernel_config:
        description: >-
          The config to start from: "node" for that of the node's own kernel, a make target
          such as defconfig or tinyconfig, or a file on the controller.
        type: str
        default: node
      hwcheck_kernel_fragments:
        description: Files of config lines on the controller. Later ones win.
        type: list
        elements: str
        default: []
      hwcheck_kernel_options:
        description: >-
          Config options by name. They win over the fragments. The build stops unless each ends up
          as asked. For a choice, also turn off the option that held it.
        type: dict
        default: {}
      hwcheck_kernel_make_arguments:
        description: Words for every call of make, such as "CC=ccache gcc" or "ARCH=i386".
        type: list
        elements: str
        default: []
      hwcheck_kernel_signing_key:
        description: For Secure Boot, a PEM file on the controller with the key that signs the kernel. It stays there.
        type: str
        default: ""
      hwcheck_kernel_signing_certificate:
        description: >-
          That key's certificate, a PEM or DER file on the controller. Under Secure Boot the node must trust it,
          or its issuer's, which may follow it in a PEM file.
        type: str
        default: ""
      hwcheck_kernel_build_host:
        description: >-
          The host that compiles. By default the first node that needs the kernel. It needs the
          node's architecture, or ARCH= among the make arguments.
        type: str
        default: ""
      hwcheck_kernel_build_dir:
        description: The build host's folder for trees, logs and results. Refused if other users can write to it.
        type: str
        default: /var/cache/hwcheck-kernel
      hwcheck_kernel_build_jobs:
        description: Compilers at once. 0 is one for each CPU.
        type: int
        default: 0
      hwcheck_kernel_build_space_mb:
        description: Free space that compiling needs. 0 estimates it from the config.
        type: int
        default: 0
      hwcheck_kernel_cache:
        description: The controller's folder for downloads and built kernels.
        type: path
        default: ~/.cache/hwcheck/kernels
      hwcheck_kernel_reboot_ok:
        description: Allows reboots. Without it the kernel is installed, and the boot menu is left alone.
        type: bool
        default: false
      hwcheck_kernel_batch:
        description: How many nodes reboot at once.
        type: int
        default: 1
      hwcheck_kernel_arguments:
        description: Kernel arguments, added to those of the node's own kernel. A change needs a new trial, and no build.
        type: list
        elements: str
        default: []
      hwcheck_kernel_verify_command:
        description: A shell command that must succeed, as root, before the kernel becomes the default.
        type: str
        default: ""
      hwcheck_kernel_trial_timeout:
        description: Seconds from the start of init after which a kernel that has not been accepted reboots by itself.
        type: int
        default: 600
      hwcheck_kernel_boot_timeout:
        description: Seconds that one reboot may take.
        type: int
        default: 900
      hwcheck_kernel_reset_command:
        description: A shell command for the controller that resets the node, should a kernel on trial hang.
        type: str
        default: ""
  prepare:
    short_description: Build the kernel, and change nothing on the nodes
    options: *options
  compare:
    short_description: Find how the node falls short of the kernel that is asked for
    options: *options
  verify:
    short_description: Fail a node that does not run the kernel that is asked for
    options: *options
