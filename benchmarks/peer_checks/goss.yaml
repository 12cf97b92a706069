# The kernel names a core PMU by its driver, so the benchmark passes the name in PMU.
file:
  /sys/bus/event_source/devices/{{ .Env.PMU }}:
    title: pmu
    exists: true
kernel-param:
  kernel.perf_event_paranoid:
    title: paranoid
    value:
      match-regexp: ^(-1|0|1|2)$
command:
  perf stat -e instructions true:
    title: perf
    exit-status: 0
    stderr: [instructions]
  papi_avail:
    title: papi
    exit-status: 0
    stdout: ["/PAPI_TOT_INS +0x[0-9a-f]+ +Yes/"]
  python3 --version:
    title: python
    exit-status: 0
    stdout: [Python 3]
