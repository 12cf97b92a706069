# meta/argument_specs.yml and docs/roles.md describe each of these.
hwcheck_papi_enabled: true
hwcheck_papi_source: package
hwcheck_papi_events: [PAPI_TOT_INS]
# hwcheck_papi_archive is unset
# hwcheck_papi_sha256 is unset
# hwcheck_papi_version is unset
# hwcheck_papi_prefix is unset
hwcheck_papi_components: []
hwcheck_papi_configure_args: []
hwcheck_papi_build_packages: []
hwcheck_papi_modulefiles: /opt/hwcheck/modulefiles
