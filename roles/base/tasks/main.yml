# Our playbooks check once for all the roles. This is decided as they load, since each task that is
# skipped costs a process for each node.
- name: Check the variables and the system
  ansible.builtin.import_tasks: "{{ 'checked.yml' if _hwcheck_stage is defined else 'check.yml' }}"
