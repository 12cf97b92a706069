# Not `serial`, which group variables cannot set and which would cost a play for every node.
- name: Share the nodes that reboot out into batches
  ansible.builtin.set_fact:
    _hwcheck_kernel_batches: >-
      {{ ansible_play_batch | map('extract', hostvars)
         | selectattr('_hwcheck_kernel_reboots', 'defined') | selectattr('_hwcheck_kernel_reboots')
         | map(attribute='inventory_hostname') | batch(hwcheck_kernel_batch | int) | list }}
  run_once: true  # noqa: run-once[task]

# Every node enters every batch, which keeps the batches in the inventory's order.
- name: Take one batch after the other
  ansible.builtin.include_tasks: batch.yml
  loop: "{{ _hwcheck_kernel_batches }}"
  loop_control:
    loop_var: _hwcheck_kernel_members
