# meta/argument_specs.yml and docs/roles.md describe each of these.
hwcheck_site_enabled: false
hwcheck_site_env: {}
hwcheck_site_path: []
hwcheck_site_batch: true
hwcheck_site_work_areas: []
hwcheck_site_lmod: false
hwcheck_site_modulefiles: []
hwcheck_site_modulefiles_folder: /opt/hwcheck/modulefiles
# hwcheck_site_venv is unset
hwcheck_site_venv_modules: []
hwcheck_site_venv_python: python3
hwcheck_site_venv_packages: []
# hwcheck_site_venv_wheels is unset
hwcheck_site_venv_imports: []
# hwcheck_site_cms_sw_dir is unset
# hwcheck_site_cms_path is unset
# hwcheck_site_cms_scram_arch is unset
# hwcheck_site_cms_name is unset
# hwcheck_site_cms_config is unset
hwcheck_site_cms_catalogs: []
hwcheck_site_cms_frontier_servers: []
hwcheck_site_cms_frontier_proxies: []
