papi_platforms:
  debian: &debian
    package: [papi-tools, libpapi-dev]
    archive: [gcc, libc6-dev, make, bzip2, xz-utils]
  ubuntu: *debian # Not confirmed. Ubuntu takes its packages from Debian.
  # Source: EL 9's papi.spec, and AlmaLinux 10's package index. The build tools are not confirmed.
  rhel:
    package: [papi, papi-devel]
    archive: [gcc, make, tar, gzip, bzip2, xz, diffutils, findutils]
  # Source: openSUSE's papi.spec. The build tools are not confirmed.
  suse:
    package: [papi, papi-devel]
    archive: [gcc, make, tar, gzip, bzip2, xz, diffutils, findutils]

papi_built: "{{ hwcheck.papi.source == 'archive' }}"
