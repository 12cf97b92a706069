hwcheck_access_group: {form: account}
hwcheck_access_gid: {range: [1, 4294967294]}
hwcheck_access_users: {form: account}
hwcheck_access_modules: {form: word}
# Above the kernel's default fs.nr_open, pam_limits refuses every login.
hwcheck_access_nofile: {range: [1024, 1048576]}
hwcheck_access_memlock: {form: memory}
hwcheck_access_job_comment: {form: word}
hwcheck_access_job_hooks: {form: path}
hwcheck_access_job_slurm_bin: {form: path}
