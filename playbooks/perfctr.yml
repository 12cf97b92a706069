# No facts and no modules: the nodes that need perfctr have no Python that Ansible can use.
- name: Set up perfctr
  hosts: all
  gather_facts: false
  become: true
  strategy: linear
  tasks:
    - name: Apply the role perfctr
      ansible.builtin.include_role:
        name: perfctr
        apply:
          tags: [perfctr]
      when: hwcheck_perfctr_enabled | default(false) | bool
      tags: [perfctr]
