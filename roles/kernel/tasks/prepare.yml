# Leaves the built kernel on the controller, and changes nothing on the nodes.
- name: See whether the node needs a kernel, and can try one safely
  ansible.builtin.import_tasks: compare.yml
  vars:
    _hwcheck_kernel_to_install: true

- name: Note which build the node waits for
  ansible.builtin.set_fact:
    _hwcheck_kernel_awaits: >-
      {{ _hwcheck_kernel_key if _hwcheck_kernel_missing and not _hwcheck_kernel_inputs.built else '' }}

- name: Build each kernel once
  ansible.builtin.include_tasks: build.yml
  when:
    - not ansible_check_mode
    - _hwcheck_kernel_awaits | length > 0
    - >-
      inventory_hostname == ansible_play_batch | map('extract', hostvars)
      | selectattr('_hwcheck_kernel_awaits', 'defined')
      | selectattr('_hwcheck_kernel_awaits', 'eq', _hwcheck_kernel_key)
      | map(attribute='inventory_hostname') | first
