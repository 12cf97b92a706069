hwcheck_quiet_governor: {form: word}
hwcheck_quiet_turbo: {switch: true}
hwcheck_quiet_numa_balancing: {switch: true}
