- name: Remove the patched kernel
  hosts: all
  gather_facts: false
  become: true
  strategy: linear
  tasks:
    # On every node: the variable that asked for the kernel may be gone from the inventory.
    - name: Undo the role kernel
      ansible.builtin.import_role:
        name: kernel
        tasks_from: undo
      tags: [kernel]
