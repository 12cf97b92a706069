- name: Begin
  ansible.builtin.import_tasks: begin.yml

- name: Prove that perfctr counts
  ansible.builtin.import_tasks: verify.yml
  check_mode: false
