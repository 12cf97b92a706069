"""Makes Debian trees and tarballs for the rigs."""

import os
import subprocess

from tests.lab.cache import need_programs


def bootstrap(
    target, suite="bookworm", arch=None, variant="apt", packages=(), options=(), prefix=()
):
    """Runs mmdebstrap. `target` is a folder, or a tarball if its name ends in .tar.

    `arch` is Debian's name and defaults to the host's. `options` go to mmdebstrap as they are,
    and `prefix` is a command that runs it. HWCHECK_DEBIAN_MIRROR replaces its default mirror.
    """
    need_programs("mmdebstrap")
    command = [*prefix, "mmdebstrap", f"--variant={variant}", '--aptopt=Acquire::Retries "3"']
    if arch:
        command.append(f"--architectures={arch}")
    if packages:
        command.append(f"--include={','.join(packages)}")
    command += [*options, suite, target]
    mirror = os.environ.get("HWCHECK_DEBIAN_MIRROR")
    if mirror:
        command.append(mirror)
    run_step(command)


def run_step(command, **options):
    """Runs one step of a build quietly and returns its output; a failure shows how that ended."""
    command = [str(word) for word in command]
    if "input" not in options:
        # mmdebstrap would read a sources.list from any other standard input.
        options["stdin"] = subprocess.DEVNULL
    done = subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, **options)
    output = done.stdout.decode(errors="replace")
    if done.returncode:
        tail = "\n".join(output.splitlines()[-30:])
        raise RuntimeError(f"{' '.join(command)}\nexited {done.returncode}:\n{tail}")
    return output
