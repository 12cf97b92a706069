- name: Look for hosts
  ansible.builtin.import_playbook: no_hosts.yml

- name: Check the nodes, and change nothing
  hosts: all
  gather_facts: false
  become: true
  ignore_unreachable: true
  vars:
    ansible_pipelining: "{{ hwcheck_base_pipelining | default(true) }}"
    hwcheck_read_only: true
    _hwcheck_stage: verify
  tasks:
    - name: Check the node
      block:
        - name: Check the variables and the system
          ansible.builtin.import_role: {name: base, tasks_from: check, rolespec_validate: false}

        - name: Apply the role verify
          ansible.builtin.import_role: {name: verify, rolespec_validate: false}
          when: not hwcheck_perfctr_enabled | default(false) | bool # such a node has no Python
          tags: [verify]

        - name: Verify the role perfctr
          ansible.builtin.include_role: {name: perfctr, tasks_from: check, apply: {tags: [perfctr, verify]}}
          when: hwcheck_perfctr_enabled | default(false) | bool
          tags: [perfctr, verify]
      rescue:
        - name: Note the failure
          hwcheck_rollout:
            step: failed
          tags: [always]

- name: Sum up
  ansible.builtin.import_playbook: summary.yml
