# Changes nothing. Leaves what the node lacks in _hwcheck_kernel_state.
- name: Check that the kernel's source is named
  ansible.builtin.assert:
    that:
      - hwcheck_kernel_source | length > 0
      - hwcheck_kernel_source_sha256 is match('[0-9a-fA-F]{64}$')
    fail_msg: Set hwcheck_kernel_source, and hwcheck_kernel_source_sha256 to its 64 digits.
    quiet: true

# Its scripts would take the build host's kernel and disks for the node's.
- name: Check that the node boots by itself
  ansible.builtin.assert:
    that:
      - "'hwcheck_chroot' not in ansible_connection | default('')"
      - hwcheck_node.target | default('') != 'image'
    fail_msg: An image cannot try a kernel. Set hwcheck_kernel_enabled to false for it.
    quiet: true

- name: Check the kernel's variables
  ansible.builtin.assert:
    that:
      - hwcheck_kernel_build_dir is match('/[^\\s]+$')
      - hwcheck_kernel_arguments | select('search', '[\\n\\r]') | list | length == 0
      - not hwcheck_kernel_devel or hwcheck_kernel_devel_sha256 is match('[0-9a-fA-F]{64}$')
      - (hwcheck_kernel_signing_key == '') == (hwcheck_kernel_signing_certificate == '')
      - hwcheck_kernel_batch | int >= 1
      - hwcheck_kernel_trial_timeout | int >= 60
      - hwcheck_kernel_boot_timeout | int >= 1
    quiet: true

- name: Look at the node
  hwcheck_sh:
    scripts: "{{ _hwcheck_kernel_library + ['inspect.sh'] }}"
    variables:
      CONFIG_FROM: "{{ hwcheck_kernel_config }}"
      TO_INSTALL: "{{ 'yes' if _hwcheck_kernel_to_install | default(false) else '' }}"
  check_mode: false
  register: _hwcheck_kernel_node

- name: Read the certificate for Secure Boot
  hwcheck_kernel_sign:
    certificate: "{{ hwcheck_kernel_signing_certificate }}"
    key: "{{ hwcheck_kernel_signing_key if _hwcheck_kernel_to_install | default(false) else '' }}"
  when: hwcheck_kernel_signing_certificate | length > 0
  register: _hwcheck_kernel_signer

- name: Name the build by its inputs
  hwcheck_kernel_inputs:
    config: "{{ hwcheck_kernel_config }}"
    patches: "{{ hwcheck_kernel_patches }}"
    fragments: "{{ hwcheck_kernel_fragments }}"
    options: "{{ _hwcheck_kernel_added.options | default({}) | combine(hwcheck_kernel_options) }}"
    cache: "{{ hwcheck_kernel_cache }}"
    other_if_set:
      devel: "{{ hwcheck_kernel_devel_sha256 | lower if hwcheck_kernel_devel else '' }}"
      signer: "{{ _hwcheck_kernel_certificates[:1] }}"
    other:
      source: "{{ hwcheck_kernel_source_sha256 | lower }}"
      machine: "{{ _hwcheck_kernel_node.facts.machine }}"
      node_config: "{{ _hwcheck_kernel_node.facts.config | default('') }}"
      rpm_target: "{{ hwcheck_kernel_rpm_target }}"
      make: "{{ hwcheck_kernel_make_arguments }}"
      extension: "{{ _hwcheck_kernel_added.variables | default({}) }}"
  register: _hwcheck_kernel_inputs

- name: See whether the node runs that build
  hwcheck_sh:
    scripts: "{{ _hwcheck_kernel_library + ['compare.sh'] }}"
    variables: "{{ _hwcheck_kernel_trial | combine(_settings) }}"
  vars:
    _settings:
      TO_INSTALL: "{{ 'yes' if _hwcheck_kernel_to_install | default(false) else '' }}"
      CERTIFICATES: "{{ _hwcheck_kernel_certificates | join(' ') }}"
  check_mode: false
  register: _hwcheck_kernel_state
