- name: Check the variables and the system
  ansible.builtin.import_role:
    name: base
    rolespec_validate: false

- name: Install sysstat and numactl, and collect
  hwcheck_state:
    role: sysstat
    packages: [sysstat, numactl]
    lines:
      # Otherwise the next upgrade of the package turns collecting off again.
      - path: /etc/default/sysstat
        pattern: ^ENABLED=
        line: ENABLED="true"
        only_if: "{{ hwcheck_platform.manager == 'apt' }}"
    services:
      - name: sysstat.service
        # The first sample would be up to ten minutes away.
        notify: [[sh, -c, "! systemctl -q is-active sysstat-collect.timer || systemctl start sysstat-collect.service"]]
      - name: sysstat-collect.timer
        only_if_shipped: true
      - name: sysstat-summary.timer
        only_if_shipped: true
