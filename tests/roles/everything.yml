# Every role on, with values that are awkward to quote.
hwcheck_access_level: system
hwcheck_access_users: [alice]
hwcheck_access_energy: true
hwcheck_access_msr: true
hwcheck_access_nmi_watchdog: false
hwcheck_access_nofile: 1024
hwcheck_access_memlock: 65536
hwcheck_access_job_level: system

hwcheck_pcp_enabled: true
hwcheck_pcp_collectors: [127.0.0.2]
hwcheck_pcp_events: ["perf::CPU-CLOCK"] # there is no RAPL here

hwcheck_quiet_enabled: true

hwcheck_site_enabled: true
hwcheck_site_env:
  TIMEFMT: "it's \"%E\" $(touch /tmp/ran) `touch /tmp/ran` \\ é!"
  OMP_NUM_THREADS: 4
hwcheck_site_path: [/opt/site/bin]
hwcheck_site_work_areas:
  - {path: /scratch/work, variable: WORKAREA, per_user: true}
  - {path: /scratch/results, group: hwcheck, mode: "2770"}
hwcheck_site_lmod: true
hwcheck_site_modulefiles:
  - name: site-python/3
    prepend_path: {PYTHONPATH: /srv/site-python}
    setenv: {SITE_NOTE: "a \"quoted\" ]] é"}
hwcheck_site_venv: /opt/site/venv
hwcheck_site_venv_modules: [site-python/3]
hwcheck_site_venv_packages: [analysis]
hwcheck_site_venv_wheels: /srv/wheels
hwcheck_site_venv_imports: [analysis]
hwcheck_site_cms_sw_dir: /srv/cms
hwcheck_site_cms_path: /opt/cms
hwcheck_site_cms_scram_arch: el9_amd64_gcc12
hwcheck_site_cms_name: T3_XX_Lab
hwcheck_site_cms_frontier_servers: ["http://localhost:8000/Frontier?a=1&b=2"]
