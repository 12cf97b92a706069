# The reverse of setup.yml's order.
undo_roles: [hooks, checker, quiet, site, pcp, sysstat, papi, perf, access]
undo_chosen: >-
  {{ undo_roles | select('in', undo_roles if 'all' in ansible_run_tags else ansible_run_tags)
     | reject('in', ansible_skip_tags) | list }}
