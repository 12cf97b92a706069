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
    services:
      - name: hwcheck-quiet.service
        at_boot_only: true
