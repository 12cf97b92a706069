- name: Check the variables and the system
  ansible.builtin.import_role:
    name: base
    rolespec_validate: false

- name: Set up the jobs' environment
  hwcheck_state:
    role: site
    packages:
      - "{{ site_platform.lmod if hwcheck.site.lmod else [] }}"
      - "{{ site_platform.venv if site_uses_system_python else [] }}"
    folders: "{{ lookup('ansible.builtin.template', 'folders.yml.j2') | from_yaml | default([], true) }}"
    files:
      - path: /etc/hwcheck/site.sh
        content: "{{ lookup('ansible.builtin.template', 'site.sh.j2') }}"
      - path: /etc/hwcheck/batch.sh
        content: "{{ lookup('ansible.builtin.template', 'batch.sh.j2') }}"
      - path: /etc/profile.d/zz-hwcheck-site.sh
        content: "{{ lookup('ansible.builtin.template', 'profile.sh.j2') }}"
      - path: "{{ site_platform.csh_folder }}/zz-hwcheck-site.csh"
        content: "{{ lookup('ansible.builtin.template', 'site.csh.j2') }}"
      - "{{ lookup('ansible.builtin.template', 'modulefiles.yml.j2') | from_yaml | default([], true) }}"
      - path: "{{ site_cms_folder }}/JobConfig/site-local-config.xml"
        src: "{{ hwcheck.site.cms_config }}"
        only_if: "{{ site_cms and hwcheck.site.cms_config is not none }}"
      - path: "{{ site_cms_folder }}/JobConfig/site-local-config.xml"
        content: "{{ lookup('ansible.builtin.template', 'site-local-config.xml.j2') }}"
        only_if: "{{ site_cms and hwcheck.site.cms_config is none }}"
      - path: "{{ site_cms_folder }}/PhEDEx/storage.xml"
        content: "{{ lookup('ansible.builtin.template', 'storage.xml.j2') }}"
        only_if: "{{ site_cms and hwcheck.site.cms_config is none and not hwcheck.site.cms_catalogs }}"
    links:
      - path: "{{ site_cms_path }}/SITECONF/local"
        to: "{{ hwcheck.site.cms_name }}"
        only_if: "{{ site_cms and hwcheck.site.cms_name != 'local' }}"
    builds:
      - path: "{{ hwcheck.site.venv }}"
        script: "{{ lookup('ansible.builtin.template', 'venv.sh.j2') }}"
        only_if: "{{ hwcheck.site.venv is not none }}"
    lines:
      - path: /etc/environment
        pattern: ^BASH_ENV=
        line: BASH_ENV=/etc/hwcheck/batch.sh
        only_if: "{{ hwcheck.site.batch }}"
