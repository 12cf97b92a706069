# No facts and no modules: the nodes need only a shell.
- name: Build, install and boot a patched kernel
  hosts: all
  gather_facts: false
  become: true
  strategy: linear
  tasks:
    # The role perfctr brings the kernel with it.
    - name: Apply the role kernel
      ansible.builtin.include_role:
        name: kernel
        apply:
          tags: [kernel]
      when:
        - hwcheck_kernel_enabled | default(false) | bool
        - not hwcheck_perfctr_enabled | default(false) | bool
      tags: [kernel]
