- name: Compare the node's kernel with the one that is asked for
  ansible.builtin.include_role: {name: kernel, tasks_from: compare, apply: {tags: [kernel]}}
  vars:
    _hwcheck_kernel_to_install: true
  when: rollout_kernel | bool and not rollout_perfctr | bool
  tags: [kernel]

- name: Gather what the roles want
  ansible.builtin.import_tasks: roles.yml
  when: not rollout_perfctr | bool

- name: See whether the node needs a change
  hwcheck_rollout:
    step: look
    pending: "{{ unseen or kernel.installed == '' or reboots }}"
    reboots_at_once: "{{ rollout_reboots_at_once if unseen or reboots else 0 }}"
    late: "{{ hwcheck.pcp.enabled and hwcheck.pcp.pmdumptext }}"
  vars:
    unseen: "{{ rollout_perfctr | bool and 'perfctr' in rollout_by_shell }}"
    kernel: >-
      {{ _hwcheck_kernel_state.facts
         if rollout_kernel | bool and not rollout_perfctr | bool and 'kernel' in rollout_by_shell
         else {'installed': none, 'shortfall': ''} }}
    reboots: "{{ kernel.shortfall != '' and rollout_reboots_at_once | int > 0 }}"
  register: _hwcheck_looked
  tags: [always]

- name: Check a node that needs no change
  ansible.builtin.import_tasks: verify.yml
  when: not _hwcheck_looked.queued
