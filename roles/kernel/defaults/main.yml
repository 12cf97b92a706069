# meta/argument_specs.yml explains each of these, and docs/kernel.md shows them at work.
hwcheck_kernel_enabled: false

hwcheck_kernel_source: ""
hwcheck_kernel_source_sha256: ""
hwcheck_kernel_devel: ""
hwcheck_kernel_devel_sha256: ""
hwcheck_kernel_rpm_target: ""
hwcheck_kernel_patches: []
hwcheck_kernel_config: node
hwcheck_kernel_fragments: []
hwcheck_kernel_options: {}
hwcheck_kernel_make_arguments: []
hwcheck_kernel_signing_key: ""
hwcheck_kernel_signing_certificate: ""

hwcheck_kernel_build_host: ""
hwcheck_kernel_build_dir: /var/cache/hwcheck-kernel
hwcheck_kernel_build_jobs: 0
hwcheck_kernel_build_space_mb: 0
hwcheck_kernel_cache: ~/.cache/hwcheck/kernels

hwcheck_kernel_reboot_ok: false
hwcheck_kernel_batch: 1
hwcheck_kernel_arguments: []
hwcheck_kernel_verify_command: ""
hwcheck_kernel_trial_timeout: 600
hwcheck_kernel_boot_timeout: 900
hwcheck_kernel_reset_command: ""
