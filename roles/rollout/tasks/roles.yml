# In the look, hwcheck_state only notes its arguments. Roles that are off by default are
# included, not imported, since each task that is skipped costs a process for each node.
- name: Apply the role access
  ansible.builtin.import_role: {name: access, rolespec_validate: false}
  when: hwcheck.access.enabled
  tags: [access]

- name: Apply the role perf
  ansible.builtin.import_role: {name: perf, rolespec_validate: false}
  when: hwcheck.perf.enabled
  tags: [perf]

- name: Apply the role papi
  ansible.builtin.import_role: {name: papi, rolespec_validate: false}
  when: hwcheck.papi.enabled
  tags: [papi]

- name: Apply the role sysstat
  ansible.builtin.import_role: {name: sysstat, rolespec_validate: false}
  when: hwcheck.sysstat.enabled
  tags: [sysstat]

- name: Apply the role pcp
  ansible.builtin.include_role: {name: pcp, rolespec_validate: false, apply: {tags: [pcp]}}
  when: hwcheck.pcp.enabled
  tags: [pcp]

- name: Apply the role site
  ansible.builtin.include_role: {name: site, rolespec_validate: false, apply: {tags: [site]}}
  when: hwcheck.site.enabled
  tags: [site]

- name: Apply the role quiet
  ansible.builtin.include_role: {name: quiet, rolespec_validate: false, apply: {tags: [quiet]}}
  when: hwcheck.quiet.enabled
  tags: [quiet]

- name: Apply the role checker
  ansible.builtin.import_role: {name: checker, rolespec_validate: false}
  when: hwcheck.checker.enabled
  tags: [checker]

- name: Apply the role hooks
  ansible.builtin.include_role: {name: hooks, rolespec_validate: false, apply: {tags: [hooks]}}
  when: hwcheck.hooks.enabled
  tags: [hooks]
