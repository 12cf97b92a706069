# The plays of setup.yml and undo.yml. `_hwcheck_work` says which.
# Ansible ends a run when a whole batch fails or is unreachable, and max_fail_percentage counts only
# within a batch. So each failure is rescued and noted, and hosts fail only in the last play.
- name: Look for hosts
  ansible.builtin.import_playbook: no_hosts.yml

- name: Look at every node before changing any
  hosts: all
  gather_facts: false
  become: true
  strategy: linear
  ignore_unreachable: true
  vars:
    ansible_pipelining: "{{ hwcheck_base_pipelining | default(true) }}"
    _hwcheck_stage: look
  tasks:
    - name: Look at the node
      block:
        - name: Check the variables and the system
          ansible.builtin.import_role: {name: base, tasks_from: check, rolespec_validate: false}

        - name: See what would change
          ansible.builtin.import_role:
            name: rollout
            tasks_from: "{{ _hwcheck_work | default('setup') }}-look"
            rolespec_validate: false
      rescue:
        - name: Note the failure
          hwcheck_rollout:
            step: failed
          tags: [always]

    - name: Share the nodes out into batches
      hwcheck_rollout:
        step: plan
      run_once: true # noqa: run-once[task]
      register: _hwcheck_planned
      tags: [always]

- name: Change the nodes that need it, a batch at a time
  hosts: "{{ _hwcheck_plan.order | default('!all', true) }}"
  serial: "{{ _hwcheck_plan.sizes | default([1], true) }}"
  gather_facts: false
  become: true
  strategy: linear
  ignore_unreachable: true
  vars:
    ansible_pipelining: "{{ hwcheck_base_pipelining | default(true) }}"
    _hwcheck_stage: change
    # A play has no host of its own to read from. One that failed may still hold an earlier plan.
    _hwcheck_plan: >-
      {{ ([{}] + (hostvars | default({})).values() | selectattr('_hwcheck_planned', 'defined')
          | map(attribute='_hwcheck_planned') | sort(attribute='time')) | last }}
  tasks:
    - name: See whether too many have failed
      hwcheck_rollout:
        step: gate
      run_once: true # noqa: run-once[task]
      register: _hwcheck_gate
      tags: [always]

    - name: Stop the rollout
      ansible.builtin.meta: end_play
      when: _hwcheck_gate.stop | length > 0
      tags: [always]

    - name: Change the node
      block:
        # Apart from the wait, so that a batch with more nodes than forks drains all at once.
        - name: Drain the node
          hwcheck_rollout:
            step: drain
          tags: [always]

        - name: Wait for its jobs
          hwcheck_rollout:
            step: wait
          tags: [always]

        - name: Make the changes
          ansible.builtin.import_role:
            name: rollout
            tasks_from: "{{ _hwcheck_work | default('setup') }}-change"
            rolespec_validate: false

        - name: Resume the node
          hwcheck_rollout:
            step: resume
            whole: "{{ 'all' in ansible_run_tags and ansible_skip_tags | length == 0 }}"
          tags: [always]
      rescue:
        - name: Note the failure
          hwcheck_rollout:
            step: failed
          tags: [always]

- name: Sum up
  ansible.builtin.import_playbook: summary.yml
