# A Slurm cluster whose users count with PAPI. Jobs that ask for it, and have a node to
# themselves, may count system-wide.
all:
  vars:
    hwcheck_access_nmi_watchdog: false
    hwcheck_papi_events: [PAPI_TOT_INS, PAPI_TOT_CYC]
    hwcheck_site_enabled: true
    hwcheck_site_work_areas:
      - {path: /scratch, variable: SCRATCH, per_user: true}
  children:
    login:
      hosts:
        login1:
    compute:
      hosts:
        nid[001:064]:
      vars:
        hwcheck_access_job_level: system
        hwcheck_quiet_enabled: true
        hwcheck_checker_spec:
          papi:
            sets:
              branches: [PAPI_BR_INS, PAPI_BR_MSP, PAPI_TOT_CYC]
