pcp_platforms:
  debian: &debian
    packages: [pcp]
    environment: /etc/default/pmcd
  ubuntu: *debian # Not confirmed. Ubuntu takes its packages from Debian.
  # Source: AlmaLinux 10's package index, SUSE-SU-2020:0355, and both systems' pcp.spec.
  rhel: &rpm
    packages: [pcp, pcp-pmda-perfevent]
    environment: /etc/sysconfig/pmcd
  suse: *rpm
pcp_platform: "{{ pcp_platforms[hwcheck_platform.family] }}"

pcp_agent: /var/lib/pcp/pmdas/perfevent
pcp_pmcd_conf: /etc/pcp/pmcd/pmcd.conf
pcp_counts: "{{ hwcheck_is_pcp_worker and hwcheck_agent_events | length > 0 }}"
pcp_installs_at_boot: "{{ pcp_counts and hwcheck_node.target == 'image' }}"
pcp_listens: "{{ hwcheck.pcp.collectors | length > 0 }}"
pcp_restart: [[systemctl, try-restart, pmcd.service]]

# libpfm's names for RAPL, and the events of sysfs that count the same, once on each socket.
pcp_rapl_aliases:
  rapl::RAPL_ENERGY_PKG: power.energy-pkg
  rapl::RAPL_ENERGY_DRAM: power.energy-ram
  rapl::RAPL_ENERGY_CORES: power.energy-cores
  rapl::RAPL_ENERGY_GPU: power.energy-gpu
  rapl::RAPL_ENERGY_PSYS: power.energy-psys
  amd64_rapl::RAPL_ENERGY_PKG: power.energy-pkg
pcp_sysfs_events: >-
  {{ (hwcheck_agent_events | select('contains', '.') | list
      + hwcheck_agent_events | select('in', pcp_rapl_aliases) | map('extract', pcp_rapl_aliases) | list)
     | unique | list }}

pcp_drivers: >-
  {{ (['rapl'] if pcp_sysfs_events | select('match', 'power[.]') | list else [])
     + (['intel_uncore'] if pcp_sysfs_events | select('match', 'uncore_') | list else [])
     + (['amd_uncore'] if pcp_sysfs_events | select('match', 'amd_') | list else []) }}
