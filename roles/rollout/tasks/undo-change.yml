- name: Put back what was there before
  ansible.builtin.import_role: {name: undo, rolespec_validate: false}
  when: not rollout_perfctr | bool

- name: Undo the role perfctr
  ansible.builtin.include_role: {name: perfctr, tasks_from: undo, apply: {tags: [perfctr]}}
  when: rollout_perfctr | bool or 'perfctr' in hwcheck_node.shell_records
  tags: [perfctr]

- name: Undo the role kernel
  ansible.builtin.include_role: {name: kernel, tasks_from: undo, apply: {tags: [kernel]}}
  when: rollout_perfctr | bool or 'kernel' in hwcheck_node.shell_records
  tags: [kernel]
