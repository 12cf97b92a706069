papi_platforms:
  debian: &debian
    package: [papi-tools, libpapi-dev]
    archive: [gcc, libc6-dev, make, bzip2, xz-utils]
  ubuntu: *debian
  rhel:
    package: [papi, papi-devel]
    archive: [gcc, make, tar, gzip, bzip2, xz, diffutils, findutils]
  suse:
    package: [papi, papi-devel]
    archive: [gcc, make, tar, gzip, bzip2, xz, diffutils, findutils]

papi_built: "{{ hwcheck.papi.source == 'archive' }}"
