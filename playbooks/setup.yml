- name: Look for hosts
  ansible.builtin.import_playbook: no_hosts.yml

- name: Set the nodes up for measuring
  hosts: all
  gather_facts: false
  become: true
  vars:
    ansible_pipelining: "{{ hwcheck_base_pipelining }}"
  roles:
    - role: access
      tags: [access]
      when: hwcheck_access_enabled | bool
    - role: checker
      tags: [checker]
      when: hwcheck_checker_enabled | bool
    - role: hooks
      tags: [hooks]
      when: hwcheck_hooks_enabled | bool
    - role: verify
      tags: [verify]
      when: hwcheck_verify_enabled | bool and not ansible_check_mode
