- name: Go back to the node's own kernel, or stop the play
  any_errors_fatal: true
  block:
    - name: Reboot into the node's own kernel
      hwcheck_sh:
        scripts: "{{ _hwcheck_kernel_library + ['spare-jobs.sh', 'undo.sh'] }}"
        variables: {CHECK: "", REBOOT: "yes", DESPITE_JOBS: "{{ _hwcheck_kernel_despite_jobs }}"}
        await_reboot: "{{ hwcheck_kernel_boot_timeout }}"

    - name: Remove the kernel that was running
      hwcheck_sh:
        scripts: "{{ _hwcheck_kernel_library + ['undo.sh'] }}"
        variables: {CHECK: "", REBOOT: ""}
      register: _hwcheck_kernel_left
      failed_when: _hwcheck_kernel_left is failed or _hwcheck_kernel_left.facts.running is defined
