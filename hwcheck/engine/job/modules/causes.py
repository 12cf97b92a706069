"""Why a module is not there."""

from hwcheck.engine.outcome import Cause, Fix

NO_MODULE_SYSTEM = Cause(
    "no-module-system",
    "the job's shell has no `module` command",
    "`module` is a shell function that the site's profile defines. Only a login shell reads that "
    "profile. Shells under cron, `ssh NODE COMMAND` or --user do not.",
    Fix(
        user='Set shell = "bash --login" in [job] and start the job script with #!/bin/bash '
        "--login, or source the module system's script for your shell first.",
        admin="Install Lmod or Environment Modules, with its script in /etc/profile.d.",
    ),
)
MODULE_UNKNOWN = Cause(
    "module-unknown",
    "there is no such module",
    "No folder on MODULEPATH holds it. Names and versions change when a site upgrades, and "
    "compute nodes may not mount every module tree.",
    Fix(user="Choose a name from `module avail`, or add its folder with `module use`."),
)
MODULE_NEEDS_ANOTHER = Cause(
    "module-needs-another",
    "a module needs another to be loaded first",
    "It names a prerequisite, or lies in a part of the hierarchy that another module opens.",
    Fix(user="Load the other module first; `module spider NAME` or `module show NAME` names it."),
)
MODULE_CONFLICT = Cause(
    "module-conflict",
    "a module conflicts with one that is loaded",
    "The module system refuses to have both, and leaves the earlier one in place.",
    Fix(user="Unload the other module first, or use `module swap`."),
)
MODULE_BROKEN = Cause(
    "module-broken",
    "a modulefile or the module system fails",
    "The modulefile has an error, or refuses to load here.",
    Fix(
        user="Load it by hand to see the whole message, or choose another version.",
        admin="Mend the modulefile.",
    ),
)
MODULE_CACHE_STALE = Cause(
    "module-cache-stale",
    "Lmod's cache does not know a module",
    "The modulefile is newer than the spider cache, which Lmod trusts.",
    Fix(
        user="`export LMOD_IGNORE_CACHE=1`, or remove ~/.cache/lmod and ~/.lmod.d/.cache.",
        admin="Run update_lmod_system_cache_files after each installation.",
    ),
)
MODULE_NOT_LOADED = Cause(
    "module-not-loaded",
    "a module is available but not loaded",
    "No setup line loads it, or one does so in a pipeline or subshell, whose changes are lost.",
    Fix(user="Load it in [job] setup and in the job script."),
)
MODULE_SWAPPED = Cause(
    "module-swapped",
    "a later line took a module away",
    "Lmod replaces a module when another version, or another of its family, is loaded. `module "
    "purge`, `reset` and `restore` remove modules too. All of them succeed.",
    Fix(user="Load the module that the job needs last, or drop the line that displaces it."),
)
MODULE_UNWANTED = Cause(
    "module-unwanted",
    "a module is loaded that must not be",
    "The spec lists it under not_loaded. Sites often load I/O profilers and trackers by default.",
    Fix(user="Unload it in [job] setup and in the job script."),
)
