- name: Sign the kernel
  hwcheck_kernel_sign:
    certificate: "{{ hwcheck_kernel_signing_certificate }}"
    key: "{{ hwcheck_kernel_signing_key }}"
    archive: "{{ _hwcheck_kernel_inputs.archive }}"
  when:
    - _hwcheck_kernel_missing | bool
    - hwcheck_kernel_signing_key | length > 0
    - not ansible_check_mode
  register: _hwcheck_kernel_signed

- name: Install the kernel beside the node's own
  hwcheck_sh:
    scripts: [common.sh, node.sh, install.sh]
    variables:
      KEY: "{{ _hwcheck_kernel_key }}"
      KEPT_AS: "{{ _hwcheck_kernel_inputs.archive }}"
    send: >-
      {{ {'kernel.tar.gz': _hwcheck_kernel_inputs.archive}
         | combine({} if _hwcheck_kernel_signed is skipped else {'signed': _hwcheck_kernel_signed.path}) }}
  when: _hwcheck_kernel_missing | bool

- name: Say what is left to do
  ansible.builtin.debug:
    msg: >-
      Kernel {{ _hwcheck_kernel_key }}
      {{ 'would be installed' if ansible_check_mode and _hwcheck_kernel_missing else 'is installed' }}.
      {{ 'The node would reboot to try it.' if hwcheck_kernel_reboot_ok | bool else
         'It has not been booted or verified: hwcheck_kernel_reboot_ok allows that.' }}
  changed_when: ansible_check_mode and (_hwcheck_kernel_missing or hwcheck_kernel_reboot_ok | bool)
  when:
    - _hwcheck_kernel_pending | bool
    - ansible_check_mode or not hwcheck_kernel_reboot_ok | bool

- name: Note whether the node reboots
  ansible.builtin.set_fact:
    _hwcheck_kernel_reboots: >-
      {{ _hwcheck_kernel_pending and hwcheck_kernel_reboot_ok | bool and not ansible_check_mode }}

- name: Try the kernel
  ansible.builtin.import_tasks: batches.yml
  vars:
    _hwcheck_kernel_batch_tasks: trial.yml
