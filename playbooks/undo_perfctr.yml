- name: Remove perfctr
  hosts: all
  gather_facts: false
  become: true
  tasks:
    # On every node: the variable that asked for perfctr may be gone from the inventory.
    - name: Undo the role perfctr
      ansible.builtin.import_role:
        name: perfctr
        tasks_from: undo
      tags: [perfctr]
