- name: Compare the node with the inventory
  ansible.builtin.import_tasks: compare.yml

- name: See that the node runs the kernel that is asked for
  ansible.builtin.fail:
    msg: >-
      The node {{ _hwcheck_kernel_state.facts.shortfall }}.
      Run setup.yml with hwcheck_kernel_reboot_ok.
  when: _hwcheck_kernel_pending | bool
