# The tables that the checker has an area for.
checker_tables: [schema, job, counters]
checker_promises: >-
  {{ lookup('ansible.builtin.template', 'promises.yml.j2') | from_yaml
     | dict2items | selectattr('key', 'in', checker_tables) | items2dict }}
checker_spec: "{{ checker_promises | combine(hwcheck.checker.spec, recursive=true, list_merge='append_rp') }}"
