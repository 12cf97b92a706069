rollout_perfctr: "{{ hwcheck_perfctr_enabled | default(false) | bool }}" # such a node has no Python
rollout_kernel: "{{ hwcheck_kernel_enabled | default(false) | bool }}"
rollout_reboots_at_once: >-
  {{ hwcheck_kernel_batch | default(1) if hwcheck_kernel_reboot_ok | default(false) | bool else 0 }}
# The roles that work by shell scripts, as far as the tags choose them.
rollout_by_shell: >-
  {{ ['kernel', 'perfctr'] | select('in', ['kernel', 'perfctr'] if 'all' in ansible_run_tags else ansible_run_tags)
     | reject('in', ansible_skip_tags) | list }}
