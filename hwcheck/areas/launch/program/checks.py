"""The checks of a launch's program."""

from hwcheck.engine.context import Check
from hwcheck.proofs.python.examination import PythonChecks

PROGRAM = Check("launch.program", "The program exists, can be executed, and is for this CPU")
LIBRARIES = Check("launch.libraries", "The loader resolves its libraries and symbol versions")
PYTHON = Check("launch.python", "Its Python starts, and is the one that the job means")
SCRIPT = Check("launch.script", "That Python compiles the script and the modules beside it")
IMPORTS = Check("launch.imports", "The imports that the script always makes all work")
SHADOWING = Check("launch.shadowing", "No file or other copy hides what it imports")

OF_PYTHON = PythonChecks(
    start=PYTHON,
    venv=PYTHON,
    version=PYTHON,
    path=PYTHON,
    script=SCRIPT,
    one_import=IMPORTS,
    together=IMPORTS,
    script_imports=IMPORTS,
    shadowing=SHADOWING,
    hidden=SHADOWING,
    user_site=SHADOWING,
)
