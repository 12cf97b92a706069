- name: Check the variables
  hwcheck_options:
  register: hwcheck
  tags: [always]

- name: Get to know the node, once for each of our playbooks
  when:
    - hwcheck_node | default({}) | length == 0 or _hwcheck_stage | default('') in ['look', 'verify']
    - not hwcheck_perfctr_enabled | default(false) | bool # such a node has no Python
  tags: [always]
  block:
    - name: Gather facts
      hwcheck_facts:
        target: "{{ hwcheck.base.target }}"
        users: "{{ (hwcheck.access.users + [hwcheck.verify.user]) | select | list }}"
        groups: ["{{ hwcheck.access.group }}"]
        hosts: "{{ hwcheck.pcp.collectors if hwcheck.pcp.enabled else [] }}"
        slurm_bin: "{{ hwcheck.access.job_slurm_bin if _hwcheck_stage | default('') == 'look' else '' }}"
      register: hwcheck_found

    - name: Refuse what cannot be set up
      ansible.builtin.fail:
        msg: "{{ refusals | trim }}\nNothing was changed."
      vars:
        refusals: "{{ lookup('ansible.builtin.template', 'refusals.j2') | default('', true) }}"
      when: refusals | trim | length > 0

    - name: Keep the facts
      ansible.builtin.set_fact:
        hwcheck_platform: "{{ hwcheck_matching_platforms | first | default({}) }}"
        hwcheck_node: "{{ hwcheck_found.node }}"
