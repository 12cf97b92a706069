perf_platforms:
  debian: {packages: [linux-perf]}
  # Source: what Ubuntu's perf asks for, and users' paths under /usr/lib/linux-tools on 24.04.
  ubuntu: {packages: [linux-tools-common, linux-tools-generic], per_kernel: linux-tools-}
  rhel: {packages: [perf]} # Source: AlmaLinux 10's package index
  suse: {packages: [perf]} # Source: SUSE's tuning guide
perf_platform: "{{ perf_platforms[hwcheck_platform.family] }}"

# There, /usr/bin/perf only looks for a binary named after the running kernel.
perf_is_versioned: >-
  {{ hwcheck_platform.family == 'ubuntu'
     or (hwcheck_platform.family == 'debian' and hwcheck_node.system.version == '11') }}
