#!/bin/sh
# Written by hwcheck. setup.yml replaces edits, and undo.yml removes this file.
# For Slurm's HealthCheckProgram, which takes no arguments.
exec /usr/local/sbin/hwcheck-hook health
