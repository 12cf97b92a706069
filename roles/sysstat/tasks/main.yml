- name: Check the variables and the system
  ansible.builtin.import_role:
    name: base
    rolespec_validate: false

- name: Install sysstat and numactl, and collect
  hwcheck_state:
    role: sysstat
    # Source for names and units: apt logs of Ubuntu, AlmaLinux 10's package index, and openSUSE's
    # sysstat.service, which on SLES 15 leaves the collecting to cron.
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
