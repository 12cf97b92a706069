"""Takes the commands out of a check's fix, so that a test applies what a user would read."""

import json
import os
import re
import subprocess


def printed(check, who="user"):
    """What the fix has in backquotes. `check` is from a JSON report, or a Finding."""
    fix = check["fix"] if isinstance(check, dict) else check.fix
    return re.findall(r"`([^`]+)`", fix[who])


def run(command, folder, **env):
    subprocess.run(["bash", "-ec", command], cwd=str(folder), env={**os.environ, **env}, check=True)


def job(*setup):
    return f"[job]\nsetup = {json.dumps(setup)}\n"
