- name: Check the variables and the system
  ansible.builtin.import_role:
    name: base
    rolespec_validate: false

- name: Quieten the node
  hwcheck_state:
    role: quiet
    settings: "{{ quiet_settings }}"
    files:
      - path: /etc/hwcheck/quiet.conf
        content: "{{ lookup('ansible.builtin.template', 'quiet.conf.j2') }}"
      - path: /etc/systemd/system/hwcheck-quiet.service
        content: "{{ lookup('ansible.builtin.file', 'hwcheck-quiet.service', rstrip=false) }}"
        notify: [[systemctl, daemon-reload]]
      - path: /etc/sysctl.d/99-zz-hwcheck-quiet.conf
        content: "{{ lookup('ansible.builtin.template', 'sysctl.conf.j2') }}"
        only_if: "{{ hwcheck.quiet.numa_balancing != 'unchanged' }}"
      - path: "{{ quiet_tuned.profiles }}/hwcheck/tuned.conf"
        content: "{{ lookup('ansible.builtin.template', 'tuned.conf.j2') }}"
        notify: "{{ quiet_restart_tuned }}"
        only_if: "{{ quiet_tuned.installed }}"
    # The post-loaded profile outlasts `tuned-adm profile`. Where that place is taken, or tuned
    # is older than 2.14, ours goes after the active ones.
    lines:
      - path: /etc/tuned/post_loaded_profile
        pattern: \S
        line: hwcheck
        notify: "{{ quiet_restart_tuned }}"
        only_if: "{{ quiet_tuned.may_post_load }}"
      - path: /etc/tuned/active_profile
        pattern: \S
        line: "{{ (quiet_tuned.active + ['hwcheck']) | join(' ') }}"
        notify: "{{ quiet_restart_tuned }}"
        only_if: "{{ quiet_joins_active }}"
      - path: /etc/tuned/profile_mode
        pattern: \S
        line: manual
        only_if: "{{ quiet_joins_active }}"
    services:
      - name: hwcheck-quiet.service
        at_boot_only: true
