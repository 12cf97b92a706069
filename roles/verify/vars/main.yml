verify_with_kernel: "{{ hwcheck_kernel_enabled | default(false) | bool }}"
