- name: Look for hosts
  ansible.builtin.import_playbook: no_hosts.yml

- name: Check the nodes, and change nothing
  hosts: all
  gather_facts: false
  become: true
  vars:
    ansible_pipelining: "{{ hwcheck_base_pipelining }}"
    hwcheck_read_only: true
  pre_tasks:
    - name: Leave out perfctr nodes, which have no Python
      ansible.builtin.meta: end_host
      when: hwcheck_perfctr_enabled | default(false) | bool
      tags: [always]
  roles:
    - role: verify
      tags: [verify]

- name: Check the perfctr nodes
  ansible.builtin.import_playbook: verify_perfctr.yml
