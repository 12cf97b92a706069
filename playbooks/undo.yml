- name: Look for hosts
  ansible.builtin.import_playbook: no_hosts.yml

- name: Put back what was there before
  hosts: all
  gather_facts: false
  become: true
  vars:
    ansible_pipelining: "{{ hwcheck_base_pipelining }}"
    hwcheck_undoing: true
  pre_tasks:
    - name: Leave out perfctr nodes, which have no Python
      ansible.builtin.meta: end_host
      when: hwcheck_perfctr_enabled | default(false) | bool
      tags: [always]
  roles:
    - role: undo

- name: Remove perfctr
  ansible.builtin.import_playbook: undo_perfctr.yml

- name: Remove the patched kernel
  ansible.builtin.import_playbook: undo_kernel.yml
