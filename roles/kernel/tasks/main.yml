- name: Build the kernel
  ansible.builtin.include_tasks: prepare.yml
  when: hwcheck_kernel_enabled | bool

- name: Install and boot the kernel
  ansible.builtin.include_tasks: deploy.yml
  when: hwcheck_kernel_enabled | bool
