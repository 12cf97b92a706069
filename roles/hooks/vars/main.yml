hooks_checker: /usr/local/bin/hwcheck
hooks_metrics: "{{ hwcheck.hooks.textfile_folder }}/hwcheck.prom"
hooks_options: >-
  {{ (['--drain-for', hwcheck.hooks.drain_for | join(',')] if hwcheck.hooks.drain_for else [])
     + (['--user', hwcheck.hooks.user] if hwcheck.hooks.user else [])
     + (['--access-per-job'] if hwcheck.hooks.access_per_job else []) }}
