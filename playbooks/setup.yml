- name: Set the nodes up for measuring
  ansible.builtin.import_playbook: rollout.yml
  vars:
    _hwcheck_work: setup
