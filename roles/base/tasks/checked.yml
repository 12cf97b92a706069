# Ansible warns of a file that is empty.
- name: Do nothing
  block: []
