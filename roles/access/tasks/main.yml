- name: Check the variables and the system
  ansible.builtin.import_role:
    name: base
    rolespec_validate: false

- name: Open access to the counters
  hwcheck_state:
    role: access
    groups:
      - name: "{{ hwcheck.access.group }}"
        gid: "{{ hwcheck.access.gid or 0 }}"
        members: "{{ hwcheck.access.users }}"
        only_if: "{{ access_devices or hwcheck.access.users | length > 0 }}"
    kernel_modules: "{{ access_modules }}"
    optional_kernel_modules: "{{ access_drivers }}"
    settings:
      - path: /proc/sys/kernel/perf_event_paranoid
        value: "{{ access_paranoid | string }}"
        bound: "{{ 'exactly' if hwcheck.access.tighten else 'at-most' }}"
        if_missing: This kernel was built without perf events.
      - path: /proc/sys/kernel/nmi_watchdog
        value: "{{ '1' if hwcheck.access.nmi_watchdog else '0' }}"
        only_if: "{{ hwcheck.access.nmi_watchdog is not none }}"
      - path: /proc/sys/kernel/perf_user_access
        value: "1"
        only_if: "{{ hwcheck.access.user_read }}"
      - path: /sys/bus/event_source/devices/cpu*/rdpmc
        value: "1"
        bound: at-least
        only_if: "{{ hwcheck.access.user_read }}"
    readable:
      - path: /sys/class/powercap/*/energy_uj
        group: "{{ hwcheck.access.group }}"
        if_missing: "hwcheck_access_energy: this node has no powercap zone that counts energy."
        only_if: "{{ hwcheck.access.energy }}"
      - path: /dev/cpu/*/msr
        group: "{{ hwcheck.access.group }}"
        if_missing: "hwcheck_access_msr: this node has no MSR devices."
        only_if: "{{ hwcheck.access.msr }}"
    files:
      # The name sorts after 99-sysctl.conf, which is /etc/sysctl.conf.
      - path: /etc/sysctl.d/99-zz-hwcheck.conf
        content: "{{ lookup('ansible.builtin.template', 'sysctl.conf.j2') }}"
      - path: /etc/tmpfiles.d/hwcheck-rdpmc.conf
        content: "{{ lookup('ansible.builtin.template', 'rdpmc.conf.j2') }}"
        only_if: "{{ hwcheck.access.user_read and access_x86 }}"
      - path: /etc/udev/rules.d/90-hwcheck.rules
        content: "{{ lookup('ansible.builtin.template', 'udev.rules.j2') }}"
        notify: [[sh, -c, "[ ! -S /run/udev/control ] || udevadm control --reload"]]
        only_if: "{{ access_devices }}"
      - path: /etc/security/limits.d/zz-hwcheck.conf
        content: "{{ lookup('ansible.builtin.template', 'limits.conf.j2') }}"
        only_if: "{{ hwcheck.access.nofile is not none or hwcheck.access.memlock is not none }}"
      - path: /usr/local/sbin/hwcheck-job-access
        content: "{{ lookup('ansible.builtin.file', 'hwcheck-job-access', rstrip=false) }}"
        mode: "0755"
        only_if: "{{ access_per_job }}"
      - path: /etc/hwcheck/job-access.conf
        content: "{{ lookup('ansible.builtin.template', 'job-access.conf.j2') }}"
        only_if: "{{ access_per_job }}"
    links:
      - path: "{{ hwcheck.access.job_hooks }}/prolog.d/50-hwcheck-access"
        to: /usr/local/sbin/hwcheck-job-access
        only_if: "{{ access_per_job }}"
      - path: "{{ hwcheck.access.job_hooks }}/epilog.d/50-hwcheck-access"
        to: /usr/local/sbin/hwcheck-job-access
        only_if: "{{ access_per_job }}"
