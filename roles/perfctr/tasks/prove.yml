# An earlier kernel may count too, so that one is refused first.
- name: Verify the kernel
  ansible.builtin.include_role:
    name: kernel
    tasks_from: verify
  vars:
    _hwcheck_kernel_extension: "{{ _hwcheck_perfctr_extension }}"
  when: _hwcheck_perfctr_with_kernel | bool

- name: Prove that perfctr counts
  ansible.builtin.import_tasks: count.yml
  check_mode: false
