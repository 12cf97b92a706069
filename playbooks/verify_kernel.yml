- name: Check that the nodes run their patched kernel
  hosts: all
  gather_facts: false
  become: true
  tasks:
    # A perfctr node proves its kernel by counting.
    - name: Verify the role kernel
      ansible.builtin.include_role:
        name: kernel
        tasks_from: verify.yml
        apply:
          tags: [verify]
      when:
        - hwcheck_kernel_enabled | default(false) | bool
        - not hwcheck_perfctr_enabled | default(false) | bool
      tags: [verify]
