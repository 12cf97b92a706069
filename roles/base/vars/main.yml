# The supported systems. The first whose `ids` meet the node's ID or ID_LIKE applies.
# `oldest` is the least VERSION_ID for each ID; a derivative that is not listed has none.
#
# `repositories` are those that a node may lack. One is named when an install cannot be resolved
# and the node finds none of a package that it `has`: one that a role asks for, or one that a
# package in `needed_by` needs. `only` is a pattern for "ID VERSION_ID". They decide nothing else.
# docs/systems.md spells out the sources that these files name.
hwcheck_platforms:
  - family: ubuntu
    ids: [ubuntu]
    oldest: {ubuntu: "20.04"}
    manager: apt
    # With a kernel's release, the package of its other modules. Source: hwpc-sensor, scaphandre.
    more_modules: linux-modules-extra-
    repositories:
      # Source for python3-venv: apt logs. The others are not confirmed.
      - name: universe
        has: [papi-tools, libpapi-dev, pcp, pcp-gui, lmod, python3-venv]
        enable: add-apt-repository universe
  - family: debian
    ids: [debian]
    oldest: {debian: "11"}
    manager: apt
  - family: rhel
    ids: [rhel, centos, ol]
    oldest: {rhel: "8", centos: "8", rocky: "8", almalinux: "8", ol: "8", scientific: "8", amzn: "2023"}
    manager: dnf
    repositories:
      # Source: AlmaLinux 10's package index. Not confirmed for 8 and 9.
      - name: AppStream
        has: [papi, papi-devel, pcp, pcp-pmda-perfevent, pcp-gui, sysstat]
        enable: set enabled=1 for it in /etc/yum.repos.d, or with subscription-manager on RHEL
      # Source for Lmod's needs: Fedora's Lmod.spec. For PowerTools on 8, and the commands of
      # dnf: sites' install scripts. That 9 and 10 keep them in CRB is not confirmed.
      - name: EPEL
        only: (?!rhel )
        has: [Lmod]
        enable: dnf install epel-release
      - name: EPEL
        only: "rhel "
        has: [Lmod]
        enable: install the package epel-release for {major}, from the EPEL project
      - name: PowerTools
        only: (?!rhel |ol )\S+ 8
        needed_by: [Lmod]
        has: &lua [lua-filesystem, lua-posix]
        enable: dnf config-manager --set-enabled powertools
      - name: CRB
        only: (?!rhel |ol )\S+ (?!8)
        needed_by: [Lmod]
        has: *lua
        enable: dnf config-manager --set-enabled crb
      - name: CodeReady Builder
        only: "rhel "
        needed_by: [Lmod]
        has: *lua
        enable: subscription-manager repos --enable codeready-builder-for-rhel-{major}-{arch}-rpms
      - name: CodeReady Builder
        only: "ol "
        needed_by: [Lmod]
        has: *lua
        enable: dnf config-manager --set-enabled ol{major}_codeready_builder
  - family: suse
    ids: [sles, sle_hpc, sles_hpc, opensuse-leap, suse]
    oldest: {sles: "15", sle_hpc: "15", sles_hpc: "15", opensuse-leap: "15"}
    manager: zypper
    repositories:
      # Source for pcp: SUSE-SU-2020:0355, which leaves open whether the agent and pcp-gui are in
      # this module or an unsupported one. perf and papi are not confirmed.
      - name: the Development Tools module
        only: sle
        has: [perf, papi, papi-devel, pcp, pcp-pmda-perfevent, pcp-gui]
        enable: >-
          SUSEConnect -p sle-module-development-tools/{version}/{arch}.
          If it is on already, `zypper search-packages NAME` names the module to add.
      # Source: SUSE's HPC guide.
      - name: the HPC module
        only: sle
        has: [lua-lmod]
        enable: SUSEConnect -p sle-module-hpc/{version}/{arch}

hwcheck_matching_platforms: >-
  {{ hwcheck_platforms | map(attribute='ids') | map('intersect', hwcheck_found.node.system.ids)
     | zip(hwcheck_platforms) | selectattr(0) | map(attribute=1) | list }}

# What both a role and the node's spec need.
hwcheck_built_papi: "{{ (hwcheck.papi.prefix or '/opt/hwcheck/papi/' ~ hwcheck.papi.version).rstrip('/') }}"

hwcheck_is_pcp_worker: "{{ hwcheck.pcp.workers in group_names + ['all'] }}"
# The agent passes over an event of sysfs that the node lacks, so the default suits every CPU.
hwcheck_agent_events: >-
  {{ ['power.energy-pkg', 'power.energy-ram'] if hwcheck.pcp.events is none else hwcheck.pcp.events }}
hwcheck_worker_metrics: >-
  {{ hwcheck.pcp.metrics
     + ['perfevent.hwcounters.'] | product(hwcheck_agent_events | map('regex_replace', '[^A-Za-z0-9.]', '_'), ['.value'])
       | map('join') | list }}
hwcheck_metrics_without_dram: >-
  {{ hwcheck_worker_metrics[:-1] if hwcheck.pcp.events is none else hwcheck_worker_metrics }}
