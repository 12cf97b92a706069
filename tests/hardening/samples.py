"""Seeds for the fuzzer, in the layout of each tool and with content of our own."""

import json

from tests.areas.cms.test_cms import BY_VOLUME, XML
from tests.areas.energy.test_routes import ALIAS, BARE, MODULES, ON_DISK, PERF, POWERCAP
from tests.areas.files.test_hpl import hpl_dat
from tests.areas.files.test_openfoam import DICTIONARY
from tests.areas.system.test_system import QUIET
from tests.areas.uncore.test_uncore import IMCS
from tests.campaign import samples as campaign
from tests.campaign.test_readers import CSV, JSON, NUMASTAT, PERFEX
from tests.support import CHECKOUT

SPECS = [
    *(path.read_text() for path in sorted(CHECKOUT.glob("examples/*.toml"))),
    """schema = 1
job = { shell = "bash -l", setup = ['export API_TOKEN="abcd1234"'], ranks = 8 }
counters.sets.A = ["cycles:u", "cpu/event=0x3c,umask=1/", "r01c4"]
python = { version = ">=3.7,<4", imports = ["numpy>=1.20"] }
[[commands]]
run = "curl --password abcd https://a:b@host/"
output = '^(a|b){2,3}$'
timeout = 1.5
[[when]]
nodes = "nid[001-512,600],gpu*"
cpu_model = "*EPYC*"
energy.domains = ["package"]
[[waive]]
cause = "governor"
reason = "policy"
""",
]
SCRIPTS = [
    (CHECKOUT / "tests/drafts/archer2.slurm").read_text(),
    """#!/usr/bin/env bash
#PBS -l select=2:mpiprocs=64+1:mpiprocs=8,walltime=1:00:00 -N job
f() { case $1 in a|b) echo "${X:-1}" 2>&1 ;; esac; }
cat <<EOF >input
text
EOF
eval "$(conda shell.bash hook)" && ml -gcc papi/7.0 || exit 1
A=`pwd`; export PATH=$A/bin:$PATH TOKEN=abcdefgh
mpirun -np 8 perf stat -e '{cycles,cpu/event=0x3c,umask=0/}:u' python3 run.py
""",
    """#!/bin/tcsh
#SBATCH -N 2 --ntasks-per-node=4 --chdir="/a b"
if ( $?X ) then
  setenv PAPI_EVENTS PAPI_TOT_INS,PAPI_TOT_CYC
endif
module swap gcc/9 gcc/12
srun -n 8 ./solve
""",
]
EVENTS = ["cycles:u", "cpu/event=0x3c,umask=1,name=a/k", "r01c4", "L1-dcache-load-misses"]
MODULE_OUTPUT = [
    'Lmod has detected the following error: The following module(s) are unknown: "papi/9"\n'
    "Please check the spelling",
    "gcc/9(12):ERROR:150: Module 'a' conflicts with the currently loaded module(s) 'b'",
    "/sw/modules:\ngcc/\ngcc/12.1(default) <L>\npy(@python/3.9)\n\x1b[1mpapi/7\x1b[0m\n",
    "You will need to load all module(s) on any one line\n\n  gcc/12  mpi/4\n\n Help:",
]
SHELL_ERRORS = [
    "bash: line 3: setenv: command not found\nx.sh: line 1: A[0]: unbound variable",
    'sh: 1: Syntax error: "(" unexpected\n+ eval \'true\nzsh:1: command not found: module',
]
PERF_LINES = ["2000006;;instructions:u;1000;100,00;;\n<not counted>;;cycles;0;0.00;;"]
PMINFO = [
    '\nkernel.all.load\n    inst [1 or "1 minute"] value 0.5\n\nhinv.ncpu\n    value 2\n'
    "Error: a.b: Unknown metric name\n\nc.d\nNo value(s) available!"
]
PCP_CONFIGS = [(CHECKOUT / "examples/elektron.conf").read_text(), 'h:a.b["cpu0",cpu1] 1e3\n']
SADF = ["# hostname;interval;timestamp;runq-sz\nn1;-1;1700000000;RESTART\nn1;600;1700000600;1;2"]
HPL = [hpl_dat(), hpl_dat("9 10", "2", "2 1", "4 4")]
OPENFOAM = [
    DICTIONARY,
    '#include "x"\nN 4; numberOfSubdomains $N; a ${{ 2*4 }}; b #eval{ 1 }; c ${NP:-${ALL}};\n'
    'method "simple"; simpleCoeffs { n ($N 1 1); } code #{ x; #};',
]
SITECONF = [
    '<?xml version="1.0" encoding="UTF-8"?>\n'
    + XML.replace(
        "</site>",
        f'{BY_VOLUME}<frontier-connect><server url="http://a:80"/></frontier-connect></site>',
    )
]
CRAYPAT_GROUPS = ["# ours\nmem_1=PAPI_L1_DCM,\n  PAPI_L2_DCM \\\n cray_rapl:::PACKAGE\n2 = A"]
ROFF = [".B \\fBPAT_RT_PERFCTR\\fP and \\f[CR]PAT\\_RT\\_SUMMARY\\f(CW\\& P\x08P"]
EVENT_LIST = "K7_RETIRED_OPS:0xC1:0xF:0x0\nK7_CYCLES:0x76:0x3:0x0\n"
_SECTIONS = {
    **dict.fromkeys(("readable", "misc"), ""),
    "name": "n1",
    "arch": "i686",
    "kernel": "2.6.18",
    "user": "alice",
    "model": "Athlon",
    "device": "crw-rw-rw- 1 root root 10, 182 Jan 1 /dev/perfctr",
    "perfex": "/usr/bin/perfex",
    "info": "abi_version\t0x05020501\ndriver_version\t2.6.42\ncpu_type\t9 (AMD K7)\n"
    "cpu_features\t0x7 (rdpmc,rdtsc,pcint)\ncpu_nrctrs\t4",
    "list": EVENT_LIST.strip(),
    **{f"loop {n}000000": f"tsc\t9\nevent 0x004100C0@0\t {2 * n}000100" for n in (1, 2, 3)},
    "end": "",
}
PERFCTR = [
    "hwcheck-perfctr 1\n"
    + "".join(
        f"@ {name}\n" + "".join(f"| {line}\n" for line in text.splitlines()) + "= 0\n"
        for name, text in _SECTIONS.items()
    )
]
PERF_STAT = [
    campaign.counts(),
    campaign.perf(("1,000", "     cycles:u   #  1.2 GHz  (50.00%)"), ("9.50", "Joules power/e/")),
    "#           time  counts unit events\n     1.000000001 S0   2   1,000      cycles\n"
    "     2.000000001 S0   2   <not counted>      cycles\n",
]
PERF_CSV = [CSV, "1.000000001;CPU3;12,25;Joules;power/energy-pkg/;900000000;100,00;;\n"]
PERF_JSON = [JSON, '{"interval" : 1.5, "cpu" : "0", ' + JSON[1:]]
PERFEX_COUNTS = [
    PERFEX,
    f"hwcheck-perfex 1\nset A\nnames X Y\nanchors X\nstatus 0\nstarted 10\nended 12\n{PERFEX}",
]
NUMASTAT_TABLES = [NUMASTAT, "  Node 0  Node 1  Total\nNuma_Hit  1.50  2,25  3.75\n" * 2]
LIKWID = [campaign.written(name) for name in ("xeon-two-groups.txt", "rome-markers.csv")]
PAPI_REGIONS = [campaign.written(name) for name in ("xeon-papi7.json", "rome-papi6.json")]
_MATCHES = {"times": 2, "first": 1.5, "last": 2, "min": 1.5, "max": 2, "sum": 3.5}
NOTED_FIGURES = json.dumps(
    {"t": {"choice": "", "pattern": "(.)", "processes": [_MATCHES], "unread": None}}
)
PAT_REPORTS = [
    campaign.pat_report(),
    campaign.pat_report(block="pe.0", extra="  PM_ENERGY:NODE  0.3G/sec  512 J\n")
    + "Table 2:  Program energy and power usage\n  1,024 | 512.5 | 2.0 | Total\n",
]
PMDUMPTEXT = [
    campaign.pcplog(campaign.sockets("a", campaign.PKG, 50, 60)),
    'pmdumptext: Error: a.b.c: Unknown metric name\nTime\tkernel.all.load["1 minute"]\tm.u.free\n'
    "Mon Jan  1 00:00:00\t?\t1.5K\nMon Jan  1 00:00:01\t0.5\t2e3\n",
    "[ 1] h:kernel.all.cpu.user\nColumn\t1\nMetric\tuser\n10\t5\n11\t6\n",
]


def _record(source):
    count = {"value": 4000, "unit": "", "running": 1.0, "modes": "u", "shared": False}
    copy = {"user_seconds": 1.5, "system_seconds": 0.5, "counts": {"cycles": count}}
    pages = {"node0": {"numa_hit": 1, "other_node": 2, "local_node": 3}}
    record = {"format": "hwcheck-run", "schema": 1, "labels": {"cores": "2"}, "command": ["a"]}
    record.update(source=source, set="A", events=["cycles"], anchors=["cycles"], repeat=1)
    record.update(rotation={"A": ["cycles"]}, launch="7.0", rank=0, ranks=2, host="n1", status=0)
    record.update(hardware={"cpu_model": "X", "nominal_ghz": 2.5, "sockets": 2, "cpus": 4})
    record.update(
        started=10, seconds=2.0, copies=[copy], numastat={"before": pages, "after": pages}
    )
    record.update(energy={"joules": {"package-0": 90.0}, "total": 90.0, "lost": {}})
    return json.dumps(record, indent=1)


RECORDS = [_record("perf"), _record("craypat")]
_CORES = "/sys/bus/event_source/devices/cpu"
_TREE = {
    **BARE,
    **POWERCAP,
    **PERF,
    **IMCS,
    **QUIET,
    **ON_DISK,
    "/proc/cpuinfo": BARE["/proc/cpuinfo"] + "\nphysical id: 0\nmodel name: X\nmicrocode: 0x1",
    "/proc/self/status": "Seccomp:\t0\nCpus_allowed_list:\t0-1",
    "/hwcheck-saved.txt": "hwcheck saved tree, format 1\nEACCES /sys/x",
    "/sys/cray/pm_counters/cpu0_energy": "5 J 17 us",
    "/sys/class/hwmon/hwmon0/energy1_input": 5,
    "/sys/class/hwmon/hwmon0/energy1_label": "Esocket0",
    "/sys/devices/system/node/node0/cpulist": "0-1",
    "/sys/devices/system/node/node0/distance": "10 21",
    f"{MODULES}/modules.alias": ALIAS.format("008F"),
    f"{_CORES}/type": 4,
    f"{_CORES}/format/event": "config:0-7,32-35",
    f"{_CORES}/events/mem-loads": "event=0xcd",
}
# A tree is one text, with a line `@PATH` before each file.
TREES = [
    "".join(f"@{path}\n{text}\n" for path, text in files.items())
    for files in (
        _TREE,
        {path: text for path, text in _TREE.items() if "/system/cpu/" not in path},
        {"/proc/cpuinfo": "processor : 0\ncpu : POWER9\nrevision : 2.2 (pvr 4e)\n\nplatform : p"},
        {"/proc/cpuinfo": "processor : 0\nFeatures : asimd\nCPU implementer : 0x41\nCPU part : 1"},
        {
            "/sys/devices/system/cpu/online": "0",
            "/sys/devices/system/cpu/cpu0/topology/thread_siblings_list": "0",
            "/sys/devices/system/cpu/cpu0/cache/index3/level": "3",
            "/sys/devices/system/cpu/cpu0/cache/index3/size": "32768K",
            "/sys/devices/system/cpu/cpu0/cache/index3/shared_cpu_list": "0",
            "/sys/devices/system/cpu/cpu0/cpufreq/base_frequency": "2000000",
            "/proc/self/cgroup": "0::/a",
            "/proc/self/mountinfo": "1 0 0:1 / /cg rw - cgroup2 none rw",
            "/cg/a/cpu.max": "50000 100000",
            "/cg/a/memory.max": "900000000",
            "/cg/a/memory.stat": "inactive_file 1",
        },
    )
]
OS_RELEASE = ["ID='sles'\nID_LIKE=\"suse opensuse\"\nVERSION_ID=15.5\n"]
SYSCTL_AND_LIMITS = [" -kernel/perf_event_paranoid = -1\n* - memlock unlimited\n* soft nofile 9\n"]
BOOT_FILES = [
    "[main]\ninclude=a,-b\n[variables]\nv=1\n[sysctl]\npriority=2\nkernel.a=${v} # why\n",
    "w! /sys/a - - - - 1\necho never >/sys/b; sysctl -w kernel.numa_balancing=0\n",
]
RELATIONS = ["libc6 (>= 2.34), awk:any | mawk", "(perl(Carp) if (b or c))"]
KERNEL_CONFIGS = ['CONFIG_A=y\n# CONFIG_B is not set\nCONFIG_C = "a\\"b" # why\nCONFIG_D=0x10\n']
UNDO_RECORDS = [(CHECKOUT / "tests/roles/record-1.json").read_text()]
