- name: Run playbooks/setup.yml
  ansible.builtin.import_playbook: playbooks/setup.yml
