namespace: hwcheck
name: node
version: 0.1.0
readme: README.md
description: Sets nodes up for measuring with hardware counters, reversibly, and proves that it worked
authors:
  - The hwcheck project
tags:
  - linux
  - monitoring
  - hpc
# The package in hwcheck/ comes along: the checker is packed from it.
build_ignore:
  - ".*"
  - "*/__pycache__"
  - ansible.cfg
  - benchmarks
  - dist
  - tests
  - setup.yml
  - undo.yml
  - verify.yml
