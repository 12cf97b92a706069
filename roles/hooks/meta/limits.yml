hwcheck_hooks_drain_for: {form: word}
hwcheck_hooks_user: {form: account}
hwcheck_hooks_slurm_folder: {form: path}
hwcheck_hooks_slurm_bin: {form: path}
hwcheck_hooks_nhc_folder: {form: path}
hwcheck_hooks_textfile_folder: {form: path}
hwcheck_hooks_minutes: {range: [1, 10080]}
