- name: Say how the role is used
  ansible.builtin.fail:
    msg: A rollout takes several plays. Import the playbook hwcheck.node.setup in place of this role.
