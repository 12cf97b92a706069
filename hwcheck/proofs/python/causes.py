"""Why a job's Python does not work."""

from hwcheck.engine.outcome import Cause, Fix

PYTHON_MISSING = Cause(
    "python-missing",
    "the job's Python is not there",
    "No such program is on the job's PATH. Compute nodes often have fewer programs and mounts "
    "than login nodes.",
    Fix(user="Load a Python module in [job] setup, or correct [python] executable."),
)
PYTHON_BROKEN = Cause(
    "python-broken",
    "the job's Python does not start",
    "The interpreter ends before it runs a program. Often it cannot find its own libpython, "
    "because the module that it came from is not loaded.",
    Fix(user="Load the module that this Python belongs to in [job] setup, or choose another."),
)
PYTHON_VERSION = Cause(
    "python-version",
    "the job gets another version of Python than it needs",
    "The system's python3 is often old: 3.6 on SLES 15 and EL8. There, for one, "
    "subprocess.run(capture_output=True) raises TypeError, which a broad `except` hides.",
    Fix(user="Load a Python module of the right version in [job] setup: see `module avail`."),
)
PYTHONHOME_LEAKED = Cause(
    "pythonhome-leaked",
    "PYTHONHOME belongs to another Python",
    "PYTHONHOME makes every Python use that one installation's standard library. A module or "
    "an application's setup script has set it for a Python of its own.",
    Fix(
        user="Add `unset PYTHONHOME` to the job, after the line that sets it.",
        admin="Take PYTHONHOME out of the modulefile.",
    ),
)
PYTHONPATH_LEAKED = Cause(
    "pythonpath-leaked",
    "PYTHONPATH brings in another Python's packages",
    "PYTHONPATH comes before an environment's own packages, and batch jobs inherit it from the "
    "shell that submitted them.",
    Fix(user="Add `unset PYTHONPATH` to the job, or unload the module that sets it."),
)
VENV_BROKEN = Cause(
    "venv-broken",
    "the virtual environment is broken",
    "A venv cannot be moved, and works only while the Python that made it stays in place at the "
    "same version. When its interpreter is gone, the shell silently takes the next on PATH.",
    Fix(user="Make the venv again with `python3 -m venv --clear`, and reinstall its packages."),
)
VENV_NOT_USED = Cause(
    "venv-not-used",
    "an environment is active, but the job gets another Python",
    "A later line, usually a module load, put another Python ahead of it on PATH.",
    Fix(user="Activate the environment last, after every module load."),
)
STDLIB_SHADOWED = Cause(
    "stdlib-shadowed",
    "a file hides a module of Python's standard library",
    "Python looks in the script's folder and in PYTHONPATH before its own library. A file such "
    "as inspect.py there breaks whatever imports that module, with an error far from the cause.",
    Fix(user="Rename the file, or keep the script in a folder of its own."),
)
MODULE_SHADOWED = Cause(
    "import-shadowed",
    "a file hides an installed package",
    "Python looks in the script's folder and in PYTHONPATH before the installed packages, so a "
    "file such as numpy.py there is imported in place of the real one.",
    Fix(user="Rename the file, or keep the script in a folder of its own."),
)
USER_SITE_SHADOWING = Cause(
    "user-site-shadowing",
    "packages in ~/.local hide the environment's own",
    "`pip install --user` also installs newer dependencies. They come before a module's or a "
    "conda environment's packages, and break those that were built against the older ones. A "
    "venv made with --system-site-packages sees them too.",
    Fix(
        user="Add `export PYTHONNOUSERSITE=1` to the job, and install extra packages in a venv.",
        admin="Set PYTHONNOUSERSITE=1 in the Python modulefile.",
    ),
)
PACKAGE_HIDDEN = Cause(
    "package-hidden",
    "PYTHONPATH hides a package that was installed for the job",
    "PYTHONPATH comes before a venv, a conda environment and ~/.local, so a module's copy of a "
    "package wins over the one that pip has just installed there.",
    Fix(user="Take the folder out of PYTHONPATH, or unload the module that adds it."),
)
PACKAGE_MISSING = Cause(
    "package-missing",
    "a Python package is not installed",
    "The job's Python cannot find it. It may have been installed for another Python, or come from "
    "an environment module that the job does not load.",
    Fix(user="Load the module or activate the venv that has it, or install it in a venv."),
)
PACKAGE_VERSION = Cause(
    "package-version",
    "a Python package is not of the version that the job needs",
    "The import works, but its version does not meet the spec's condition, or it states none.",
    Fix(user="Install the right version in a venv, or correct the condition."),
)
BINARY_MISMATCH = Cause(
    "binary-mismatch",
    "a compiled package does not fit what it runs with",
    "It was built against another version of numpy, of Python or of a system library, or for "
    "another CPU.",
    Fix(user="Install versions that were built for each other, together in a fresh venv."),
)
IMPORT_FAILED = Cause(
    "import-failed",
    "an import fails",
    "The module is there, but importing it raises an error or ends the interpreter.",
    Fix(user="Import it by hand in the job's environment to see the whole traceback."),
)
SCRIPT_INVALID = Cause(
    "script-invalid",
    "the job's Python cannot read a script",
    "The script is missing, has a syntax error, or uses syntax that is newer than this Python.",
    Fix(user="Mend the line, or load the Python that the script was written for."),
)
