- name: Build, install and boot the kernel
  ansible.builtin.include_role: {name: kernel}

- name: Forget the facts of the earlier kernel
  ansible.builtin.set_fact:
    hwcheck_node: {}

- name: Get to know the node again
  ansible.builtin.include_role: {name: base, tasks_from: check, rolespec_validate: false}
