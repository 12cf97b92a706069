# The role perfctr brings the kernel with it.
- name: Apply the role perfctr
  ansible.builtin.include_role: {name: perfctr, apply: {tags: [perfctr]}}
  when: rollout_perfctr | bool
  tags: [perfctr]

- name: Apply the role kernel
  ansible.builtin.include_tasks: {file: kernel.yml, apply: {tags: [kernel]}}
  when: rollout_kernel | bool and not rollout_perfctr | bool
  tags: [kernel]

- name: Apply the other roles
  ansible.builtin.import_tasks: roles.yml
  when: not rollout_perfctr | bool

- name: Check the node
  ansible.builtin.import_tasks: verify.yml
