# The playbooks have done this once for all the roles.
- name: Check the variables and the system
  ansible.builtin.include_tasks: check.yml
  when: _hwcheck_stage is not defined
  tags: [always]
