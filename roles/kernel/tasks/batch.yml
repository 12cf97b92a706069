- name: Reboot the nodes of this batch
  ansible.builtin.include_tasks: "{{ _hwcheck_kernel_batch_tasks }}"
  when: inventory_hostname in _hwcheck_kernel_members
