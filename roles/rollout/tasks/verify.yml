- name: Apply the role verify
  ansible.builtin.import_role: {name: verify, rolespec_validate: false}
  when: hwcheck.verify.enabled and not ansible_check_mode and not rollout_perfctr | bool
  tags: [verify]
