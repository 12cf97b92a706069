# meta/argument_specs.yml and docs/roles.md describe each of these.
hwcheck_verify_enabled: true
# hwcheck_verify_user is unset
hwcheck_verify_strict: false
hwcheck_verify_thorough: false
# hwcheck_verify_report_folder is unset
