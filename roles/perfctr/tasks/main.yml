- name: Set up perfctr
  ansible.builtin.include_tasks: setup.yml
  when: hwcheck_perfctr_enabled | bool
