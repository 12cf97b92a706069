"""Why PAPI fails where the kernel does not."""

from hwcheck.engine.outcome import Cause, Fix

BUILD_FROM_SOURCE = {"hwcheck_papi_enabled": True, "hwcheck_papi_source": "archive"}

PAPI_MISSING = Cause(
    "papi-missing",
    "the job's environment has no PAPI",
    "No shared libpapi is on the library path, beside papi_avail, under PAPI_DIR or in the "
    "system's folders.",
    Fix(
        user="Load PAPI's module in [job] setup, or name the file with library under [papi].",
        admin="Install PAPI (papi-tools on Debian, papi on RHEL and SLES).",
        ansible={"hwcheck_papi_enabled": True},
    ),
)
PAPI_STATIC = Cause(
    "papi-static",
    "the job's PAPI has no shared library to try",
    "hwcheck loads libpapi.so, and this installation has only libpapi.a. It may well work.",
    Fix(
        user="Run its papi_command_line under [[commands]], or name a libpapi.so of the same "
        "build with library under [papi].",
        admin="Build PAPI with --with-shared-lib=yes.",
    ),
)
PAPI_BROKEN = Cause(
    "papi-broken",
    "libpapi does not load",
    "The file is there, but the loader refuses it or PAPI_library_init fails. Usually a library "
    "that it needs, such as libpfm, is missing or is from another build.",
    Fix(
        user="Run ldd on the file in the job's environment, and load what it lacks.",
        admin="Reinstall PAPI, or rebuild it on this system.",
    ),
)
PAPI_CRASHED = Cause(
    "papi-crashed",
    "libpapi crashed",
    "The process that had loaded it died, as a job that made the same call probably would. A "
    "libpfm from another build, or a GPU component without its driver, can do this.",
    Fix(
        user="Load another PAPI; papi_component_avail may show the same crash.",
        admin="Rebuild PAPI on this system, with only the components that it needs.",
    ),
)
PAPI_COPIES = Cause(
    "papi-copies",
    "the job's environment names more than one PAPI",
    "Which copy a program gets depends on how it was linked. hwcheck, and papi_avail too, may "
    "therefore have tested a copy that the job does not use.",
    Fix(user="Load one PAPI only, or name the job's with library under [papi]."),
)
PAPI_TOO_OLD = Cause(
    "papi-too-old",
    "PAPI does not know this CPU",
    "PAPI takes its events from tables of CPU models, its own and libpfm's. This CPU is not in "
    "them, so the fault is neither the hardware's nor a matter of permission.",
    Fix(
        user="Load a newer PAPI, or count with perf.",
        admin="Install a PAPI and a libpfm that are newer than the CPU.",
        ansible=BUILD_FROM_SOURCE,
    ),
)
PAPI_SETTING = Cause(
    "papi-setting",
    "a variable in the job's environment breaks PAPI",
    "Variables such as LIBPFM_FORCE_PMU and PAPI_CSV_EVENT_FILE replace what PAPI finds out by "
    "itself. What failed with them works without them.",
    Fix(user="Unset the variable, or correct it for this CPU."),
)
PAPI_COMPONENT_MISSING = Cause(
    "papi-component-missing",
    "this PAPI was built without the component",
    "Components are chosen when PAPI is built, and distributions choose few.",
    Fix(
        user="Load a PAPI that has it, or use one of the components that this one has.",
        admin="Build PAPI with the component in --with-components.",
        ansible=BUILD_FROM_SOURCE,
    ),
)
PAPI_COMPONENT_DISABLED = Cause(
    "papi-component-disabled",
    "a PAPI component is of no use on this node",
    "PAPI has the component, but it found no device, driver, library or permission here.",
    Fix(
        user="Provide what PAPI says is missing, or use another component.",
        admin="Provide what PAPI says is missing.",
    ),
)
PAPI_COMPONENT_UNPROVEN = Cause(
    "papi-component-unproven",
    "nothing shows that a PAPI component measures",
    "hwcheck does not know what this component is for, and the events that it tried stood still. "
    "They may be idle counters, or only the limits and names of a device that cannot be read.",
    Fix(user="Name the component's events that the job needs, with events under [papi]."),
)
PAPI_REFUSED = Cause(
    "papi-refused",
    "PAPI lists an event but cannot start it",
    "PAPI lists what its tables say of the CPU model, without asking the kernel. The kernel, or "
    "the hypervisor below it, does not offer this event as PAPI encodes it.",
    Fix(user="Choose another event, or load a newer PAPI."),
)
