- name: Check the variables and the system
  ansible.builtin.import_role:
    name: base
    rolespec_validate: false

- name: Install perf
  hwcheck_state:
    role: perf
    packages: "{{ hwcheck.perf.packages or perf_platform.packages }}"
    # A site's own kernel has no such package.
    optional_packages: >-
      {{ [perf_platform.per_kernel] | product(hwcheck_node.kernels) | map('join') | list
         if perf_platform.per_kernel is defined and not hwcheck.perf.packages else [] }}
    files:
      - path: /usr/local/bin/perf
        content: "{{ lookup('ansible.builtin.file', 'perf', rstrip=false) }}"
        mode: "0755"
        only_if: "{{ perf_is_versioned and not hwcheck.perf.packages }}"
