- name: Begin
  ansible.builtin.import_tasks: begin.yml

- name: Prove that the node is ready
  ansible.builtin.import_tasks: prove.yml
