- name: Remove perfex, the library, the device's rule and the group
  hwcheck_sh:
    scripts: [perfctr-record.sh, perfctr-undo.sh]
    variables:
      CHECK: "{{ 'yes' if ansible_check_mode else '' }}"
  check_mode: false
