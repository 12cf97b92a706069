# A failure is held back until every node of the batch is on a kernel that works.
- name: Forget earlier trials
  ansible.builtin.set_fact:
    _hwcheck_kernel_failure: The node could not be reached.

- name: Boot the kernel once, verify it, and only then keep it
  ignore_unreachable: true
  block:
    - name: Reboot into the kernel, for one boot
      hwcheck_sh:
        scripts: "{{ _hwcheck_kernel_library + ['spare-jobs.sh', 'trial-start.sh'] }}"
        variables: "{{ _hwcheck_kernel_trial | combine({'DESPITE_JOBS': _hwcheck_kernel_despite_jobs}) }}"
        await_reboot: "{{ hwcheck_kernel_boot_timeout | int * 2 + hwcheck_kernel_trial_timeout | int }}"
        reset: "{{ hwcheck_kernel_reset_command }}"

    - name: Verify the kernel
      hwcheck_sh:
        scripts: "{{ _hwcheck_kernel_library + ['trial-judge.sh'] }}"
        variables: "{{ _hwcheck_kernel_trial }}"
      register: _hwcheck_kernel_judged

    - name: Reject a kernel that loses its connection
      ansible.builtin.fail:
        msg: The node was lost while the kernel was being verified.
      when: _hwcheck_kernel_judged is unreachable

    - name: Verify what the kernel was patched for
      ansible.builtin.include_tasks: "{{ _hwcheck_kernel_added.verify_tasks }}"
      when: _hwcheck_kernel_added.verify_tasks is defined

    - name: Make the kernel the default
      hwcheck_sh:
        scripts: "{{ _hwcheck_kernel_library + ['trial-accept.sh'] }}"
        variables: "{{ _hwcheck_kernel_trial }}"
      register: _hwcheck_kernel_accepted

    - name: Note the success
      ansible.builtin.set_fact:
        _hwcheck_kernel_failure: ""
      when: _hwcheck_kernel_accepted is reachable

  rescue:
    - name: Note the failure
      ansible.builtin.set_fact:
        _hwcheck_kernel_failure: "{{ ansible_failed_result.msg | default('Verification failed.') }}"

    - name: Go back to the old kernel
      hwcheck_sh:
        scripts: [node.sh, trial-leave.sh]
        variables: "{{ _hwcheck_kernel_trial }}"
        await_reboot: "{{ hwcheck_kernel_boot_timeout }}"
        reset: "{{ hwcheck_kernel_reset_command }}"
      failed_when: false

    - name: Take the trial out of the boot menu
      hwcheck_sh:
        scripts: "{{ _hwcheck_kernel_library + ['trial-end.sh'] }}"
      failed_when: false
      register: _hwcheck_kernel_after

# setup.yml lets the rest of the batch finish, and then stops by itself.
- name: Kernel trial
  ansible.builtin.fail:
    msg: &why >-
      {{ _hwcheck_kernel_failure }}
      The node runs {{ _hwcheck_kernel_after.facts.running | default('an unknown kernel') }}.
      No further node is rebooted.
  when: _hwcheck_kernel_failure | length > 0 and _hwcheck_stage is defined

- name: Stop the rollout
  ansible.builtin.fail:
    msg: *why
  when: _hwcheck_kernel_failure | length > 0
  any_errors_fatal: true
