- name: Put back what was there before
  ansible.builtin.import_playbook: rollout.yml
  vars:
    _hwcheck_work: undo
    hwcheck_undoing: true
