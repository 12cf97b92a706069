"""Loads the modules that need third-party packages, or says what to install."""

import sys
from importlib import import_module
from typing import Any

from hwcheck.errors import InputError

# These need third-party packages and Python 3.10, so the single file leaves them out.
MODULES = (
    "hwcheck.campaign.audit.html_page",
    "hwcheck.pytest_plugin",
    "hwcheck.remote.progress",
    "hwcheck.remote.ssh",
    "hwcheck.report.formats.html",
    "hwcheck.rollout",
)


def load(module: str) -> Any:
    """Returns the module, or None in the single file, on an old Python or without its packages."""
    if module.startswith(MODULES) and sys.version_info < (3, 10):
        return None
    try:
        return import_module(module)
    except ImportError:
        return None


def need(module: str, purpose: str, package: str) -> Any:
    """Returns the module, or raises an InputError that says what `purpose` lacks."""
    loaded = load(module)
    if loaded is None:
        raise InputError(
            f"{purpose} needs the package {package} and the whole of hwcheck, not the single "
            "file. With Python 3.10 or later, run `pip install .` in a clone, in a virtual "
            "environment"
        )
    return loaded
