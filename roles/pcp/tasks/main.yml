- name: Check the variables and the system
  ansible.builtin.import_role:
    name: base
    rolespec_validate: false

- name: Set PCP up
  ansible.builtin.import_tasks: apply.yml

- name: Take in the events of a driver that was loaded only now
  when: pcp_applied.changed and pcp_applied.changes | select('match', 'module ') | list | length > 0
  block:
    - name: Have the agent look for PMUs again
      ansible.builtin.command: systemctl try-restart pmcd.service # noqa: command-instead-of-module
      changed_when: true

    - name: Set PCP up with them
      ansible.builtin.include_tasks: apply.yml
