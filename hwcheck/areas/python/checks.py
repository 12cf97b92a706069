"""The checks of the area `python`."""

from hwcheck.engine.context import Check
from hwcheck.proofs.python.examination import PythonChecks

START = Check("python.start", "The job's Python starts and runs a program")
VENV = Check("python.venv", "The virtual environment is whole, and is the one in use")
VERSION = Check("python.version", "Python is of the version that the job needs")
PATH = Check("python.path", "PYTHONPATH holds nothing of another Python's")
SCRIPT = Check("python.script", "The job's Python compiles a script")
IMPORT = Check("python.import", "A module imports, at the version that the job needs")
TOGETHER = Check("python.together", "The modules that import alone also do so in one process")
SHADOWING = Check("python.shadowing", "No file hides a standard or required module")
SCRIPT_IMPORTS = Check("python.script-imports", "The imports that a script always makes all work")
HIDDEN = Check("python.hidden", "PYTHONPATH hides no package that the user installed")
USER_SITE = Check("python.user-site", "The user's own packages hide none that the job relies on")
MPI = Check("python.mpi", "The mpirun on PATH matches the MPI that the imports load")

ALL = PythonChecks(
    START,
    VENV,
    VERSION,
    PATH,
    SCRIPT,
    IMPORT,
    TOGETHER,
    SCRIPT_IMPORTS,
    SHADOWING,
    HIDDEN,
    USER_SITE,
)
