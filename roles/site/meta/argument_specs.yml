argument_specs:
  main:
    short_description: Sets up the environment that jobs start in
    options:
      hwcheck_site_enabled:
        type: bool
        default: false
        description: Whether setup.yml applies the role.
      hwcheck_site_env:
        type: dict
        default: {}
        description: Variables for login and batch shells. The values are not expanded.
      hwcheck_site_path:
        type: list
        elements: str
        default: []
        description: Folders to put first in PATH, for every user but root.
      hwcheck_site_batch:
        type: bool
        default: true
        description: >-
          Also give the variables to bash scripts that start without a login, through BASH_ENV in
          /etc/environment.
      hwcheck_site_work_areas:
        type: list
        elements: dict
        default: []
        description: Folders to make.
        options:
          path:
            type: str
            required: true
            description: The folder.
          mode:
            type: raw
            description: Its mode. Unset, a new folder gets 1777 and one that is there keeps its own.
          owner:
            type: str
            description: Its owner. Unset, a new folder gets root and one that is there keeps its own.
          group:
            type: str
            description: Its group. Unset, a new folder gets root and one that is there keeps its own.
          variable:
            type: str
            description: A variable that names it, such as WORKAREA.
          per_user:
            type: bool
            default: false
            description: The variable names a folder in it that each user's first shell makes.
      hwcheck_site_lmod:
        type: bool
        default: false
        description: Install Lmod.
      hwcheck_site_modulefiles:
        type: list
        elements: dict
        default: []
        description: Modulefiles to write. They need Lmod, the site's own or this role's.
        options:
          name:
            type: str
            required: true
            description: Such as gromacs/2024.
          setenv:
            type: dict
            default: {}
            description: Variables to set.
          prepend_path:
            type: dict
            default: {}
            description: For each variable, what to put first in it.
          depends_on:
            type: list
            elements: str
            default: []
            description: Modules to load with it.
      hwcheck_site_modulefiles_folder:
        type: str
        default: /opt/hwcheck/modulefiles
        description: Where they go. It is added to MODULEPATH.
      hwcheck_site_venv:
        type: str
        description: Where to make a shared virtual environment on top of the site's Python.
      hwcheck_site_venv_modules:
        type: list
        elements: str
        default: []
        description: The modules that provide that Python.
      hwcheck_site_venv_python:
        type: str
        default: python3
        description: The site's Python.
      hwcheck_site_venv_packages:
        type: list
        elements: str
        default: []
        description: What pip installs in it. The site's packages keep their versions.
      hwcheck_site_venv_wheels:
        type: str
        description: A folder of wheels on the node, used in place of an index.
      hwcheck_site_venv_imports:
        type: list
        elements: str
        default: []
        description: Python modules that must import in it for the node to be ready.
      hwcheck_site_cms_sw_dir:
        type: str
        description: VO_CMS_SW_DIR. Setting it turns the CMS layout on.
      hwcheck_site_cms_path:
        type: str
        description: CMS_PATH, which gets SITECONF. By default the same folder.
      hwcheck_site_cms_scram_arch:
        type: str
        description: SCRAM_ARCH.
      hwcheck_site_cms_name:
        type: str
        description: The site's name, to which SITECONF/local links.
      hwcheck_site_cms_config:
        type: str
        description: A site-local-config.xml on the controller, in place of a generated one.
      hwcheck_site_cms_catalogs:
        type: list
        elements: str
        default: []
        description: The generated file's event-data catalogs. By default one for local files.
      hwcheck_site_cms_frontier_servers:
        type: list
        elements: str
        default: []
        description: Its Frontier servers.
      hwcheck_site_cms_frontier_proxies:
        type: list
        elements: str
        default: []
        description: Its Frontier proxies.
