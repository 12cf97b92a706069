# One machine samples every worker's RAPL energy through Performance Co-Pilot.
all:
  vars:
    hwcheck_pcp_enabled: true
    hwcheck_pcp_workers: workers
  children:
    workers:
      hosts:
        worker[1:8]:
      vars:
        hwcheck_pcp_collectors: [collector]
        hwcheck_access_energy: true
        hwcheck_access_users: [alice]
    collectors:
      hosts:
        collector:
      vars:
        hwcheck_pcp_pmdumptext: true
