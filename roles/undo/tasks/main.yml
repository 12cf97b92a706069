- name: Check the variables and the system
  ansible.builtin.import_role:
    name: base
    rolespec_validate: false

- name: Put back what the roles replaced
  hwcheck_state:
    undo: "{{ undo_chosen }}"
    keep_packages: "{{ not hwcheck.undo.packages }}"
  # One call undoes all the roles that the tags choose.
  tags: [always]
