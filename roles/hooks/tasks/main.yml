- name: Check the variables and the system
  ansible.builtin.import_role:
    name: base
    rolespec_validate: false

# Slurm discards what a hook prints, so a misspelt cause would go unnoticed there.
- name: Have the checker look over the hooks' options
  ansible.builtin.command:
    argv: "{{ [hooks_checker, 'hook'] + hooks_options + ['--help'] }}"
  register: hooks_tried
  changed_when: false
  failed_when: false

- name: Refuse hooks that could not run
  ansible.builtin.fail:
    msg: >-
      {{ hooks_tried.stderr | default('', true)
         or 'The hooks need ' ~ hooks_checker ~ ', which the role checker installs.' }}
  when:
    - not ansible_check_mode and hooks_tried.rc != 0
    # In the look, the role checker has not yet installed its checker.
    - not (_hwcheck_stage | default('') == 'look' and checker_packed is defined and hwcheck.checker.enabled)

- name: Look for NHC's configuration
  ansible.builtin.stat:
    path: "{{ hwcheck.hooks.nhc_folder }}/nhc.conf"
    follow: true
  register: hooks_nhc_conf
  when: hwcheck.hooks.nhc

- name: Refuse a line for an NHC that is not there
  ansible.builtin.fail:
    msg: "hwcheck_hooks_nhc: there is no {{ hwcheck.hooks.nhc_folder }}/nhc.conf. Install NHC first."
  when: hwcheck.hooks.nhc and not hooks_nhc_conf.stat.exists

- name: Install the hooks
  hwcheck_state:
    role: hooks
    files:
      - path: /usr/local/sbin/hwcheck-hook
        content: "{{ lookup('ansible.builtin.template', 'hwcheck-hook.j2') }}"
        mode: "0755"
      - path: /usr/local/sbin/hwcheck-health
        content: "{{ lookup('ansible.builtin.file', 'health.sh', rstrip=false) }}"
        mode: "0755"
        only_if: "{{ hwcheck.hooks.health }}"
      - path: "{{ hwcheck.hooks.slurm_folder }}/prolog.d/60-hwcheck"
        content: "{{ lookup('ansible.builtin.file', 'prolog.sh', rstrip=false) }}"
        mode: "0755"
        only_if: "{{ hwcheck.hooks.prolog }}"
      - path: "{{ hwcheck.hooks.nhc_folder }}/scripts/hwcheck.nhc"
        content: "{{ lookup('ansible.builtin.file', 'hwcheck.nhc', rstrip=false) }}"
        only_if: "{{ hwcheck.hooks.nhc }}"
      - path: /etc/systemd/system/hwcheck-metrics.service
        content: "{{ lookup('ansible.builtin.template', 'metrics.service.j2') }}"
        notify: [[systemctl, daemon-reload]]
        only_if: "{{ hwcheck.hooks.prometheus }}"
      - path: /etc/systemd/system/hwcheck-metrics.timer
        content: "{{ lookup('ansible.builtin.template', 'metrics.timer.j2') }}"
        notify: [[systemctl, daemon-reload], [sh, -c, "systemctl try-restart hwcheck-metrics.timer || :"]]
        only_if: "{{ hwcheck.hooks.prometheus }}"
    lines:
      - path: "{{ hwcheck.hooks.nhc_folder }}/nhc.conf"
        pattern: '^[^#]*\|\|\s*check_hwcheck\b'
        line: "* || check_hwcheck"
        only_if: "{{ hwcheck.hooks.nhc }}"
    # Once the timer has gone, its last metrics must not be served for ever.
    steps:
      - name: "{{ hooks_metrics }}"
        test: "[ -e {{ hooks_metrics }} ]"
        # The folder may be node_exporter's, so a link in it is not followed.
        apply: "umask 022; mkdir -p {{ hwcheck.hooks.textfile_folder }}; set -C; : >{{ hooks_metrics }}"
        revert: "rm -f {{ hooks_metrics }}"
        only_if: "{{ hwcheck.hooks.prometheus }}"
    services:
      - name: hwcheck-metrics.timer
        only_if: "{{ hwcheck.hooks.prometheus }}"
