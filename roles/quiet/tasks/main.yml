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
        pattern: ^hwcheck$
        line: hwcheck
        notify: "{{ quiet_restart_tuned }}"
        only_if: "{{ quiet_tuned.may_post_load }}"
    # Only our word goes in and out, so that an undo keeps the profile that the site chose last.
    steps:
      - name: hwcheck among tuned's active profiles
        test: grep -Eq ' hwcheck( |$)' /etc/tuned/active_profile
        apply: |
          cd /etc/tuned
          sed -i '/[^[:space:]]/s/$/ hwcheck/' active_profile
          {{ 'echo manual >profile_mode' if quiet_tuned.automatic else '' }}
        revert: |
          cd /etc/tuned
          {{ 'echo auto >profile_mode' if quiet_tuned.automatic else '' }}
          sed -Ei 's/ hwcheck( |$)/\1/' active_profile
        notify: "{{ quiet_restart_tuned }}"
        only_if: "{{ not quiet_tuned.may_post_load and quiet_tuned.active | length > 0 }}"
    services:
      - name: hwcheck-quiet.service
        at_boot_only: true
      # Ubuntu 20.04's. It sets the governor some seconds after every other unit.
      - name: ondemand.service
        wanted: false
        at_boot_only: true
        only_if_shipped: true
        only_if: "{{ hwcheck.quiet.governor != 'unchanged' }}"
