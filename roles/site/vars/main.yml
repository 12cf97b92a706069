site_platforms:
  debian: &debian
    lmod: [lmod]
    venv: [python3-venv]
    csh_folder: /etc/csh/login.d
  ubuntu: *debian # Source for python3-venv: apt logs. The rest is not confirmed.
  # Source: Fedora's Lmod.spec. 8 may have only platform-python; by its python36.spec, that package
  # provides python3.
  rhel:
    lmod: [Lmod]
    venv: [python3]
    csh_folder: /etc/profile.d
  # Source: openSUSE's lua-lmod.spec. python3 is not confirmed.
  suse:
    lmod: [lua-lmod]
    venv: [python3]
    csh_folder: /etc/profile.d
site_platform: "{{ site_platforms[hwcheck_platform.family] }}"

site_uses_system_python: >-
  {{ hwcheck.site.venv is not none and hwcheck.site.venv_python in ['python3', '/usr/bin/python3'] }}
site_has_modules: >-
  {{ hwcheck.site.lmod or (hwcheck.site.modulefiles + hwcheck.site.venv_modules) | length > 0 }}

# Shell text that is given SECONDS COMMAND..., and fails only if the command is late.
site_trial: timeout -s KILL "$@"; test $? -ne 137
site_patience_seconds: 10

site_cms: "{{ hwcheck.site.cms_sw_dir is not none }}"
site_cms_path: "{{ hwcheck.site.cms_path or hwcheck.site.cms_sw_dir or '' }}"
site_cms_folder: "{{ site_cms_path }}/SITECONF/{{ hwcheck.site.cms_name }}"
site_cms_env:
  VO_CMS_SW_DIR: "{{ hwcheck.site.cms_sw_dir }}"
  SCRAM_ARCH: "{{ hwcheck.site.cms_scram_arch }}"
  CMS_PATH: "{{ site_cms_path }}"
