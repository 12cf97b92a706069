- name: Pack the checker
  hwcheck_pack:
  register: _hwcheck_perfctr_checker

- name: Gather perfctr's output on the node
  hwcheck_sh:
    scripts:
      - "{{ _hwcheck_perfctr_files }}/perfctr-users.sh"
      - "{{ _hwcheck_perfctr_files }}/perfctr-gather.sh"
    variables: "{{ _hwcheck_perfctr_shell }}"
    write:
      gather.sh: >-
        {{ lookup('ansible.builtin.pipe',
                  [ansible_playbook_python, '-I', _hwcheck_perfctr_checker.path, '--perfctr-script']
                  | map('quote') | join(' ')) }}
  register: _hwcheck_perfctr_gathered

- name: Judge it on the controller
  hwcheck_perfctr_judge:
    checker: "{{ _hwcheck_perfctr_checker.path }}"
    gathered: "{{ _hwcheck_perfctr_gathered.stdout | default('') }}"
    sets: "{{ hwcheck_perfctr_sets }}"
  register: _hwcheck_perfctr_judged

- name: Show the verdict
  ansible.builtin.debug:
    msg: "{{ _hwcheck_perfctr_judged.msg }}"
