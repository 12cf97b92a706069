access_paranoid_levels: {user: 2, kernel: 1, system: 0}
access_paranoid: "{{ access_paranoid_levels[hwcheck.access.level] }}"
access_x86: "{{ hwcheck_node.architecture == 'x86_64' }}"
access_devices: "{{ hwcheck.access.energy or hwcheck.access.msr }}"
access_per_job: "{{ hwcheck.access.job_level is not none }}"

access_modules: "{{ hwcheck.access.modules + (['msr'] if hwcheck.access.msr and access_x86 else []) }}"
# Each is for one vendor's CPUs or one range of kernels, so most nodes load only some.
access_rapl_drivers: [intel_rapl_msr, rapl]
access_uncore_drivers: [rapl, intel_uncore, amd_uncore]
access_drivers: >-
  {{ ((access_rapl_drivers if hwcheck.access.energy else [])
      + (access_uncore_drivers if 'system' in [hwcheck.access.level, hwcheck.access.job_level] else []))
     | unique | list if access_x86 else [] }}
