- name: Look for hosts
  ansible.builtin.import_playbook: no_hosts.yml

- name: Put back what was there before
  hosts: all
  gather_facts: false
  become: true
  vars:
    ansible_pipelining: "{{ hwcheck_base_pipelining }}"
    hwcheck_undoing: true
  roles:
    - role: undo
