- name: Run playbooks/undo.yml
  ansible.builtin.import_playbook: playbooks/undo.yml
