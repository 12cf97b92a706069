_hwcheck_kernel_library:
  [common.sh, node.sh, firmware.sh, loader.sh, loader-grub2.sh, loader-legacy.sh, loader-systemd.sh, timer.sh]
_hwcheck_kernel_certificates: "{{ _hwcheck_kernel_signer.certificates | default([]) }}"
_hwcheck_kernel_key: "{{ _hwcheck_kernel_inputs.key }}"
# Other arguments need a trial of their own, but no other build.
_hwcheck_kernel_token: >-
  {{ (([_hwcheck_kernel_key] + hwcheck_kernel_arguments) | join(' ') | hash('sha256'))[:8] }}
_hwcheck_kernel_missing: "{{ _hwcheck_kernel_state.facts.installed == '' }}"
_hwcheck_kernel_pending: "{{ _hwcheck_kernel_state.facts.shortfall != '' }}"
_hwcheck_kernel_despite_jobs: "{{ 'yes' if hwcheck_rollout_despite_jobs | default(false) | bool else '' }}"
_hwcheck_kernel_build:
  KEY: "{{ _hwcheck_kernel_key }}"
  BUILD_DIR: "{{ hwcheck_kernel_build_dir }}"
_hwcheck_kernel_trial:
  KEY: "{{ _hwcheck_kernel_key }}"
  TOKEN: "{{ _hwcheck_kernel_token }}"
  ARGUMENTS: "{{ hwcheck_kernel_arguments | join(' ') }}"
  TRIAL_TIMEOUT: "{{ hwcheck_kernel_trial_timeout }}"
  VERIFY: "{{ hwcheck_kernel_verify_command }}"
# What the role perfctr adds: `scripts` that define extend_tree, their `variables`, files to
# `send`, config `options`, and `verify_tasks` for the trial.
_hwcheck_kernel_added: "{{ _hwcheck_kernel_extension | default({}) }}"
