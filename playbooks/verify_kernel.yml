# For nodes without Python. Elsewhere verify.yml does this, and puts it in the report.
- name: Check that the nodes run their patched kernel
  hosts: all
  gather_facts: false
  become: true
  tasks:
    # The role perfctr verifies the kernel that it brings.
    - name: Verify the role kernel
      ansible.builtin.include_role:
        name: kernel
        tasks_from: verify
        apply:
          tags: [verify]
      when:
        - hwcheck_kernel_enabled | default(false) | bool
        - not hwcheck_perfctr_enabled | default(false) | bool
      tags: [verify]
