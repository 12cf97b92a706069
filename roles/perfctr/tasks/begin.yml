- name: Check perfctr's variables
  ansible.builtin.assert:
    that:
      - hwcheck_perfctr_patch is match('[\\w.-]*$')
      - hwcheck_perfctr_prefix is match('/[\\w./+-]*$')
      - hwcheck_perfctr_libdir is match('(/[\\w./+-]*)?$')
      - hwcheck_perfctr_group is match('[A-Za-z_][\\w.-]*$')
      - hwcheck_perfctr_users | reject('match', '[A-Za-z_][\\w.@-]*$') | list | length == 0
      - hwcheck_perfctr_verify_user is match('([A-Za-z_][\\w.@-]*)?$')
      - hwcheck_perfctr_sets.values() | map('type_debug') | reject('search', '[lL]ist|Sequence') | list | length == 0
      - hwcheck_perfctr_sets.values() | flatten | reject('string') | list | length == 0
      - hwcheck_perfctr_sets.values() | flatten | reject('match', '[\\w/@]+$') | list | length == 0
    quiet: true

# While the role kernel runs, role_path is that role's.
- name: Note where this role is
  ansible.builtin.set_fact:
    _hwcheck_perfctr_role: "{{ role_path }}"
