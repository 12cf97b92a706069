hwcheck_rollout_canaries: {range: [0, 100000]}
hwcheck_rollout_batch: {form: some}
hwcheck_rollout_max_failures: {form: amount}
hwcheck_rollout_wait: {range: [0, 31536000]}
