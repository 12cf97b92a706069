- name: Take the kernel out of the boot menu, and remove it unless it is running
  hwcheck_sh:
    scripts: "{{ _hwcheck_kernel_library + ['undo.sh'] }}"
    variables:
      CHECK: "{{ 'yes' if ansible_check_mode else '' }}"
      REBOOT: ""
  check_mode: false
  register: _hwcheck_kernel_undone

- name: Say what is left to do
  ansible.builtin.debug:
    msg: >-
      {{ _hwcheck_kernel_undone.facts.running }} runs until the next reboot, and its files stay.
      Undo again after that, or allow the reboot with hwcheck_kernel_reboot_ok.
  when:
    - _hwcheck_kernel_undone.facts.running is defined
    - not hwcheck_kernel_reboot_ok | bool

- name: Note whether the node reboots
  ansible.builtin.set_fact:
    _hwcheck_kernel_reboots: >-
      {{ _hwcheck_kernel_undone.facts.running is defined
         and hwcheck_kernel_reboot_ok | bool and not ansible_check_mode }}

- name: Leave the kernel
  ansible.builtin.import_tasks: batches.yml
  vars:
    _hwcheck_kernel_batch_tasks: undo-reboot.yml
