- name: See that the accepted kernel is running
  hwcheck_sh:
    scripts: "{{ _hwcheck_kernel_library + ['verify.sh'] }}"
  check_mode: false
