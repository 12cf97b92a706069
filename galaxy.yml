namespace: hwcheck
name: node
# `python -m docs.make_reference` copies this from hwcheck/__init__.py.
version: 0.2.0
readme: README.md
description: Sets nodes up for measuring with hardware counters, reversibly, and proves that it worked
authors:
  - The hwcheck authors
license:
  - MIT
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
  - venv
  - "*.tar.gz"
  - tests
  - setup.yml
  - undo.yml
  - verify.yml
