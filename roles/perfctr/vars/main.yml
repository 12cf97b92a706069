_hwcheck_perfctr_common: "{{ _hwcheck_perfctr_files }}/../../kernel/files/common.sh"
_hwcheck_perfctr_files: "{{ _hwcheck_perfctr_role }}/files"
_hwcheck_perfctr_with_kernel: "{{ hwcheck_kernel_enabled | default(false) | bool }}"
_hwcheck_perfctr_stamp: >-
  {{ [hwcheck_perfctr_source_sha256 | lower, hwcheck_perfctr_prefix, hwcheck_perfctr_libdir,
      hwcheck_perfctr_make_arguments] | to_json | hash('sha256') }}
_hwcheck_perfctr_shell:
  CHECK: "{{ 'yes' if ansible_check_mode else '' }}"
  PREFIX: "{{ hwcheck_perfctr_prefix }}"
  LIBDIR: "{{ hwcheck_perfctr_libdir }}"
  MAKE_ARGUMENTS: "{{ hwcheck_perfctr_make_arguments | map('quote') | join(' ') }}"
  STAMP: "{{ _hwcheck_perfctr_stamp }}"
  GROUP: "{{ hwcheck_perfctr_group }}"
  USERS: "{{ hwcheck_perfctr_users | join(' ') }}"
  VERIFY_USER: "{{ hwcheck_perfctr_verify_user }}"
  SETS: "{{ hwcheck_perfctr_sets.values() | map('join', ' ') | map('quote') | join(' ') }}"
_hwcheck_perfctr_extension:
  scripts:
    - "{{ _hwcheck_perfctr_files }}/perfctr-source.sh"
    - "{{ _hwcheck_perfctr_files }}/perfctr-patch.sh"
  variables:
    PERFCTR_SHA256: "{{ hwcheck_perfctr_source_sha256 | lower }}"
    PERFCTR_PATCH: "{{ hwcheck_perfctr_patch }}"
  send:
    # Verifying needs no source.
    perfctr-source: "{{ _hwcheck_perfctr_source.path | default('') }}"
  options:
    PERFCTR: "{{ 'm' if hwcheck_perfctr_module | bool else 'y' }}"
    PERFCTR_VIRTUAL: "y"
    PERFCTR_GLOBAL: "y"
  verify_tasks: "{{ _hwcheck_perfctr_role }}/tasks/count.yml"
