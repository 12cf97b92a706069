- name: Begin
  ansible.builtin.import_tasks: begin.yml

- name: Check that perfctr's source is named
  ansible.builtin.assert:
    that:
      - hwcheck_perfctr_source | length > 0
      - hwcheck_perfctr_source_sha256 is match('[0-9a-fA-F]{64}$')
    fail_msg: Set hwcheck_perfctr_source, and hwcheck_perfctr_source_sha256 to its 64 digits.
    quiet: true

- name: Check perfctr's source
  hwcheck_archive:
    source: "{{ hwcheck_perfctr_source }}"
    sha256: "{{ hwcheck_perfctr_source_sha256 }}"
    cache: "{{ hwcheck_kernel_cache | default('~/.cache/hwcheck/kernels') }}"
  register: _hwcheck_perfctr_source

- name: See what is installed
  hwcheck_sh:
    scripts: [perfctr-record.sh, perfctr-users.sh, perfctr-look.sh]
    variables: "{{ _hwcheck_perfctr_shell }}"
  check_mode: false
  register: _hwcheck_perfctr_found

- name: Patch and build the kernel
  ansible.builtin.include_role:
    name: kernel
    tasks_from: prepare
  vars:
    _hwcheck_kernel_extension: "{{ _hwcheck_perfctr_extension }}"
  when: _hwcheck_perfctr_with_kernel | bool

- name: Build and install libperfctr and perfex
  hwcheck_sh:
    scripts:
      - "{{ _hwcheck_perfctr_common }}"
      - perfctr-record.sh
      - perfctr-source.sh
      - perfctr-user-space.sh
    variables: "{{ _hwcheck_perfctr_shell }}"
    send:
      perfctr-source: "{{ _hwcheck_perfctr_source.path }}"
      loop.c: "{{ _hwcheck_perfctr_files }}/loop.c"
  check_mode: false
  when: _hwcheck_perfctr_found.facts.stamp | default('') != _hwcheck_perfctr_stamp

- name: Open the device to the group, now and at boot
  hwcheck_sh:
    scripts: [perfctr-record.sh, perfctr-device.sh]
    variables: "{{ _hwcheck_perfctr_shell }}"
    write:
      rule: "{{ lookup('ansible.builtin.template', 'rule.j2') }}"
      service: "{{ lookup('ansible.builtin.template', 'service.j2') }}"
  check_mode: false

- name: Install and boot the kernel
  ansible.builtin.include_role:
    name: kernel
    tasks_from: deploy
  vars:
    _hwcheck_kernel_extension: "{{ _hwcheck_perfctr_extension }}"
  when: _hwcheck_perfctr_with_kernel | bool

# A node that rebooted was verified during its trial.
- name: Prove that the node is ready
  ansible.builtin.include_tasks: prove.yml
  when:
    - not ansible_check_mode
    - not (_hwcheck_perfctr_with_kernel | bool and _hwcheck_kernel_reboots)
