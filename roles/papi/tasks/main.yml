- name: Check the variables and the system
  ansible.builtin.import_role:
    name: base
    rolespec_validate: false

- name: Install PAPI
  hwcheck_state:
    role: papi
    packages:
      - "{{ papi_platforms[hwcheck_platform.family][hwcheck.papi.source] }}"
      - "{{ hwcheck.papi.build_packages if papi_built else [] }}"
    builds:
      - path: "{{ hwcheck_built_papi }}"
        src: "{{ hwcheck.papi.archive }}"
        sha256: "{{ hwcheck.papi.sha256 }}"
        script: "{{ lookup('ansible.builtin.template', 'build.sh.j2') }}"
        only_if: "{{ papi_built }}"
    files:
      - path: "{{ hwcheck.papi.modulefiles }}/papi/{{ hwcheck.papi.version }}"
        content: "{{ lookup('ansible.builtin.template', 'modulefile.j2') }}"
        only_if: "{{ papi_built }}"
      - path: /etc/profile.d/zz-hwcheck-papi.sh
        content: "{{ lookup('ansible.builtin.template', 'profile.sh.j2') }}"
        only_if: "{{ papi_built }}"
