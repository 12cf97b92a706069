#!/bin/sh
# Written by hwcheck. setup.yml replaces edits, and undo.yml removes this file.
# Slurm drains the node on any other exit status, so not even a missing checker may give one.
/usr/bin/timeout --kill-after=2 20 /usr/local/sbin/hwcheck-hook prolog
exit 0
