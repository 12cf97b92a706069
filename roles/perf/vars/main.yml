perf_platforms:
  debian: {packages: [linux-perf]}
  ubuntu: {packages: [linux-tools-common, linux-tools-generic], per_kernel: linux-tools-}
  rhel: {packages: [perf]}
  suse: {packages: [perf]}
perf_platform: "{{ perf_platforms[hwcheck_platform.family] }}"

# There, /usr/bin/perf only looks for a binary named after the running kernel.
perf_is_versioned: >-
  {{ hwcheck_platform.family == 'ubuntu'
     or (hwcheck_platform.family == 'debian' and hwcheck_node.system.version == '11') }}
