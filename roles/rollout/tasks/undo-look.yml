- name: Choose the roles to undo
  ansible.builtin.import_role: {name: undo, rolespec_validate: false}
  when: not rollout_perfctr | bool

- name: See whether the node needs a change
  hwcheck_rollout:
    step: look
    pending: "{{ by_shell | length > 0 }}"
    reboots_at_once: "{{ rollout_reboots_at_once if 'kernel' in by_shell else 0 }}"
  vars:
    # By the node's records: the variable that asked for a kernel may be gone from the inventory.
    by_shell: "{{ rollout_by_shell | intersect(hwcheck_node.shell_records | default(rollout_by_shell)) }}"
  tags: [always]
