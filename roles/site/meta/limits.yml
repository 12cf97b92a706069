hwcheck_site_env.KEY: {form: exported}
hwcheck_site_env.VALUE: {form: line}
hwcheck_site_path: {form: path}
hwcheck_site_work_areas.path: {form: path}
hwcheck_site_work_areas.mode: {form: mode}
hwcheck_site_work_areas.owner: {form: account}
hwcheck_site_work_areas.group: {form: account}
hwcheck_site_work_areas.variable: {form: exported}
hwcheck_site_modulefiles.name: {form: module}
hwcheck_site_modulefiles.setenv.KEY: {form: variable}
hwcheck_site_modulefiles.setenv.VALUE: {form: line}
hwcheck_site_modulefiles.prepend_path.KEY: {form: variable}
hwcheck_site_modulefiles.prepend_path.VALUE: {form: line}
hwcheck_site_modulefiles.depends_on: {form: module}
hwcheck_site_modulefiles_folder: {form: path}
hwcheck_site_venv:
  form: path
  needed_if: {hwcheck_site_venv_packages: set}
hwcheck_site_venv_modules: {form: module}
hwcheck_site_venv_python: {form: operand}
hwcheck_site_venv_packages: {form: operand}
hwcheck_site_venv_wheels: {form: path}
hwcheck_site_cms_sw_dir:
  form: path
  needed_if: {hwcheck_site_cms_name: set}
hwcheck_site_cms_path: {form: path}
hwcheck_site_cms_scram_arch:
  form: word
  needed_if: {hwcheck_site_cms_sw_dir: set}
hwcheck_site_cms_name:
  form: word
  needed_if: {hwcheck_site_cms_sw_dir: set}
hwcheck_site_cms_config: {controller_file: true}
hwcheck_site_cms_catalogs: {form: url}
hwcheck_site_cms_frontier_servers: {form: url}
hwcheck_site_cms_frontier_proxies: {form: url}
