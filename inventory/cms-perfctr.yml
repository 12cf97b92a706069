# An Opteron with Scientific Linux CERN 4, measuring CMS software through perfctr. It needs only
# a shell and build tools. docs/perfctr.md says what has and has not been run on such a node.
all:
  hosts:
    cmsperf01:
      hwcheck_kernel_enabled: true
      hwcheck_kernel_source: /srv/sources/kernel-2.6.9-67.0.4.EL.cern.src.rpm
      # What sha256sum prints for your copy.
      hwcheck_kernel_source_sha256: ""
      hwcheck_kernel_rpm_target: i686
      # The kernel is installed either way. Add -e hwcheck_kernel_reboot_ok=true once the node is free.
      hwcheck_kernel_reboot_ok: false

      hwcheck_perfctr_enabled: true
      # Debian's source of PAPI 7.0.0 carries perfctr 2.6.42.
      hwcheck_perfctr_source: /srv/sources/papi_7.0.0.orig.tar.gz
      hwcheck_perfctr_source_sha256: 799dcc317a47da96beaeed445812ecb6ae49df7c0504a4569797c1f7d74c4fd2
      hwcheck_perfctr_prefix: /usr
      hwcheck_perfctr_users: [cmsprod]
      # Four counters, so the job runs once for each set.
      hwcheck_perfctr_sets:
        basic: [K7_RETIRED_INSTRUCTIONS, K8_CPU_CLK_UNHALTED, K7_DATA_CACHE_ACCESSES, K7_DATA_CACHE_MISSES]
        branches: ["0x004100C2", "0x004100C3"]
