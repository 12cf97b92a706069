"""The terms that `hwcheck explain` spells out, so that each explanation stands alone."""

import re
from typing import Dict

TERMS = {
    "anchor": "an event counted in every run, to show that the runs did the same work",
    "BMC": "baseboard management controller, the small computer that watches over a server",
    "cgroup": "control group, the means by which Linux limits a job's CPUs and memory",
    "cpuset": "the CPUs on which a job may run",
    "DIMM": "a memory module",
    "ECC": "error-correcting code, with which memory detects and mends flipped bits",
    "hwmon": "the part of Linux that shows hardware sensors, in /sys/class/hwmon",
    "libpfm": (
        "the library that turns a vendor's name for an event into the processor's code for it"
    ),
    "NMI watchdog": "the kernel's detector of lockups, which takes one counter on each CPU",
    "NUMA": "non-uniform memory access. A NUMA node is a group of cores with their nearest memory",
    "PAPI": "the Performance API, a library through which profilers read counters",
    "PCP": "Performance Co-Pilot, a service that records a node's activity",
    "PDU": "power distribution unit, the rack's power strip, which often has a meter",
    "perf_event_open": "the system call through which every tool reaches the counters",
    "perfctr": "a patch that gave hardware counters to Linux 2.6",
    "pmcd": "the daemon of Performance Co-Pilot (PCP), which hands out a node's metrics",
    "pmdumptext": "the program of Performance Co-Pilot (PCP) that logs metrics as a table",
    "PMI": "process management interface, through which MPI ranks find each other",
    "PMU": "performance monitoring unit, the part of a processor that holds its counters",
    "powercap": "the part of Linux that shows energy counters and limits, in /sys/class/powercap",
    "preset": "one of PAPI's names for an event, such as PAPI_TOT_INS, the same on every processor",
    "psys": "the energy counter for the whole platform, of which the processor is a part",
    "RAPL": "running average power limit, the energy meter in Intel's and AMD's processors",
    "recipe": "the formula that works a metric, such as FLOP/s, out from events",
    "route": "a way to read energy: powercap, perf, hwmon, msr or cray",
    "seccomp": "a filter that forbids a process some system calls",
    "SMT": "simultaneous multithreading, where one core runs two or more hardware threads",
    "spec": "the TOML file that says what a job needs; `hwcheck init` drafts one",
    "TLB": "translation lookaside buffer, the processor's cache of page addresses",
    "TSC": "time stamp counter, the processor's own fast clock",
    "uncore": "the parts that cores share, such as the last cache and the memory controllers",
    "waive": "to accept a known fault, with a [[waive]] table in the spec",
}


def used_in(text: str) -> Dict[str, str]:
    """Returns the terms that the text has as words of their own, with their meanings."""
    return {
        term: meaning
        for term, meaning in TERMS.items()
        if re.search(rf"(?<![\w/-])(?:{term}|{term.capitalize()})s?(?![\w/])", text)
    }
