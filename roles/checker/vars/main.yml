# Promises for which the checker has no area.
checker_unchecked: [perf, sysstat, pcp, env, modules, commands]
checker_promises: >-
  {{ lookup('ansible.builtin.template', 'promises.yml.j2') | from_yaml
     | dict2items | rejectattr('key', 'in', checker_unchecked) | items2dict }}
checker_spec: "{{ checker_promises | combine(hwcheck.checker.spec, recursive=true, list_merge='append_rp') }}"
