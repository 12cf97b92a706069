- name: See which energies the CPU counts, after the role access has loaded its drivers
  when: hwcheck.pcp.events is none
  block:
    - name: Gather facts
      hwcheck_facts:
        target: "{{ hwcheck_node.target }}"
      register: pcp_found

    - name: Keep the answer
      ansible.builtin.set_fact:
        hwcheck_node: "{{ hwcheck_node | combine(energy) }}"
      vars:
        energy:
          package_energy: "{{ pcp_found.node.package_energy }}"
          dram_energy: "{{ pcp_found.node.dram_energy }}"

- name: Run pmcd with the perfevent agent
  hwcheck_state:
    role: pcp
    packages:
      - "{{ pcp_platform.packages }}"
      - "{{ ['pcp-gui'] if hwcheck.pcp.pmdumptext else [] }}"
    # The perfevent agent looks for PMUs once, and may start before udev has loaded their drivers.
    optional_kernel_modules: "{{ pcp_drivers if pcp_counts and hwcheck_node.architecture == 'x86_64' else [] }}"
    files:
      - path: "{{ pcp_agent }}/perfevent.conf"
        content: "{{ lookup('ansible.builtin.template', 'perfevent.conf.j2') }}"
        follow: true
        notify: "{{ pcp_restart }}"
        only_if: "{{ pcp_counts }}"
      - path: /var/lib/pcp/config/derived/hwcheck.conf
        content: "{{ lookup('ansible.builtin.template', 'derived.conf.j2') }}"
      - path: /etc/systemd/system/hwcheck-pcp-agent.service
        content: "{{ lookup('ansible.builtin.file', 'hwcheck-pcp-agent.service', rstrip=false) }}"
        only_if: "{{ pcp_installs_at_boot }}"
      - path: /etc/hwcheck/pmdumptext.conf
        content: "{{ lookup('ansible.builtin.template', 'pmdumptext.conf.j2') }}"
    # The limit comes before the listening, and an undo takes them away in the other order.
    lines:
      - path: "{{ pcp_pmcd_conf }}"
        pattern: ^\[access\]
        line: "[access]"
        only_if: "{{ pcp_listens }}"
      - path: "{{ pcp_pmcd_conf }}"
        pattern: "# hwcheck$"
        line: >-
          allow "{{ hwcheck.pcp.collectors | join('", "') }}" : fetch;
          disallow ".*", ":*" : fetch; # hwcheck
        notify: "{{ pcp_restart }}"
        only_if: "{{ pcp_listens }}"
      - path: "{{ pcp_platform.environment }}"
        pattern: ^PMCD_LOCAL=
        line: PMCD_LOCAL={{ 0 if pcp_listens else 1 }}
        notify: "{{ pcp_restart }}"
    services:
      - name: pmcd.service
      - name: hwcheck-pcp-agent.service
        at_boot_only: true
        only_if: "{{ pcp_installs_at_boot }}"
      - "{{ hwcheck.pcp.stop_services | map('regex_replace', '^(.+)$', '{name: \"\\1\", wanted: false}') | map('from_yaml') | list }}"
    steps:
      - name: perfevent agent
        test: grep -q '^perfevent[[:space:]]' {{ pcp_pmcd_conf }} || test -e {{ pcp_agent }}/.NeedInstall
        apply: "{{ lookup('ansible.builtin.template', 'agent.sh.j2', template_vars={'script': 'Install'}) }}"
        revert: "{{ lookup('ansible.builtin.template', 'agent.sh.j2', template_vars={'script': 'Remove'}) }}"
        only_if: "{{ pcp_counts }}"
  register: pcp_applied
