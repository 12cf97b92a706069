# meta/argument_specs.yml and docs/roles.md describe each of these.
hwcheck_rollout_canaries: 1
hwcheck_rollout_batch: 20%
hwcheck_rollout_max_failures: "0"
hwcheck_rollout_wait: 86400
hwcheck_rollout_despite_jobs: false
