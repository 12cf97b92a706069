# The supported systems. The first whose `ids` meet the node's ID or ID_LIKE applies.
# `oldest` is the least VERSION_ID for each ID; a derivative that is not listed has none.
hwcheck_platforms:
  - family: ubuntu
    ids: [ubuntu]
    oldest: {ubuntu: "20.04"}
    manager: apt
  - family: debian
    ids: [debian]
    oldest: {debian: "11"}
    manager: apt
  - family: rhel
    ids: [rhel, centos]
    oldest: {rhel: "8", centos: "8", rocky: "8", almalinux: "8", ol: "8", scientific: "8", amzn: "2023"}
    manager: dnf
  - family: rhel
    ids: [ol]
    oldest: {ol: "8"}
    manager: dnf
  - family: suse
    ids: [sles, sles_hpc, opensuse-leap, suse]
    oldest: {sles: "15", sles_hpc: "15", opensuse-leap: "15"}
    manager: zypper

hwcheck_matching_platforms: >-
  {{ hwcheck_platforms | map(attribute='ids') | map('intersect', hwcheck_found.node.system.ids)
     | zip(hwcheck_platforms) | selectattr(0) | map(attribute=1) | list }}
