checker_promises: "{{ lookup('ansible.builtin.template', 'promises.yml.j2') | from_yaml }}"
checker_spec: "{{ checker_promises | combine(hwcheck.checker.spec, recursive=true, list_merge='append_rp') }}"
