hwcheck_papi_events: {form: event}
hwcheck_papi_archive:
  controller_file: true
  sha256: hwcheck_papi_sha256
  needed_if: {hwcheck_papi_source: archive}
hwcheck_papi_sha256:
  form: sha256
  needed_if: {hwcheck_papi_source: archive}
hwcheck_papi_version:
  form: word
  needed_if: {hwcheck_papi_source: archive}
hwcheck_papi_prefix: {form: path}
hwcheck_papi_components: {form: word}
hwcheck_papi_build_packages: {form: word}
hwcheck_papi_modulefiles: {form: path}
