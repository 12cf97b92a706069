# meta/argument_specs.yml explains each of these, and docs/perfctr.md shows them at work.
hwcheck_perfctr_enabled: false

hwcheck_perfctr_source: ""
hwcheck_perfctr_source_sha256: ""
hwcheck_perfctr_patch: ""
hwcheck_perfctr_module: true

hwcheck_perfctr_prefix: /usr/local
hwcheck_perfctr_libdir: ""
hwcheck_perfctr_make_arguments: []

hwcheck_perfctr_group: perfctr
hwcheck_perfctr_users: []
hwcheck_perfctr_verify_user: ""
hwcheck_perfctr_sets: {}
