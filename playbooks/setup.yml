- name: Look for hosts
  ansible.builtin.import_playbook: no_hosts.yml

- name: Check everything before changing anything
  hosts: all
  gather_facts: false
  become: true
  vars:
    ansible_pipelining: "{{ hwcheck_base_pipelining }}"
  roles:
    - role: base

- name: Set up a patched kernel, where asked for
  ansible.builtin.import_playbook: kernel.yml

- name: Set up perfctr, where asked for
  ansible.builtin.import_playbook: perfctr.yml

- name: Set the nodes up for measuring
  hosts: all
  gather_facts: false
  become: true
  vars:
    ansible_pipelining: "{{ hwcheck_base_pipelining }}"
  pre_tasks:
    - name: Leave out perfctr nodes, which have no Python
      ansible.builtin.meta: end_host
      when: hwcheck_perfctr_enabled | default(false) | bool
      tags: [always]

    - name: Forget the facts of the earlier kernel
      ansible.builtin.set_fact:
        hwcheck_node: {}
      when: hwcheck_kernel_enabled | default(false) | bool
      tags: [always]
  roles:
    - role: access
      tags: [access]
      when: hwcheck_access_enabled | bool
    - role: perf
      tags: [perf]
      when: hwcheck_perf_enabled | bool
    - role: papi
      tags: [papi]
      when: hwcheck_papi_enabled | bool
    - role: sysstat
      tags: [sysstat]
      when: hwcheck_sysstat_enabled | bool
    - role: pcp
      tags: [pcp]
      when: hwcheck_pcp_enabled | bool
    - role: site
      tags: [site]
      when: hwcheck_site_enabled | bool
    - role: quiet
      tags: [quiet]
      when: hwcheck_quiet_enabled | bool
    - role: checker
      tags: [checker]
      when: hwcheck_checker_enabled | bool
    - role: hooks
      tags: [hooks]
      when: hwcheck_hooks_enabled | bool
    - role: verify
      tags: [verify]
      when: hwcheck_verify_enabled | bool and not ansible_check_mode
