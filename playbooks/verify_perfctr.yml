- name: Check the perfctr nodes, and change nothing
  hosts: all
  gather_facts: false
  become: true
  tasks:
    - name: Verify the role perfctr
      ansible.builtin.include_role:
        name: perfctr
        tasks_from: check
        apply:
          tags: [perfctr, verify]
      when: hwcheck_perfctr_enabled | default(false) | bool
      tags: [perfctr, verify]
