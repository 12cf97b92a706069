- name: Look for hosts
  ansible.builtin.import_playbook: no_hosts.yml

- name: Check the nodes, and change nothing
  hosts: all
  gather_facts: false
  become: true
  vars:
    ansible_pipelining: "{{ hwcheck_base_pipelining }}"
    hwcheck_read_only: true
  roles:
    - role: verify
      tags: [verify]
