"""A stand-in for CrayPat: shell scripts that print its known messages, and its two modulefiles."""

import gzip

from tests import ledger
from tests.support import write_tree

VERSION = "23.09.0"
_PAT_RUN = """#!/bin/sh
echo "CrayPat/X:  Version 23.09.0 (a stand-in)" >&2
[ "$1" = -V ] && exit
if [ -n "$PAT_RT_EXPFILE_DIR" ]; then
    echo "pat[FATAL][0]: errors detected in the environment" >&2
    exit 1
fi
mkdir -p "${PAT_RT_EXPDIR_NAME:-trial-data}"
exec "$@"
"""
_MANUAL = rb""".SH ENVIRONMENT
\fBPAT_RT_PERFCTR\fP, \fBPAT\_RT\_EXPDIR\_BASE\fR, \%PAT_RT_EXPDIR_NAME and PAT_RT_BRAND_NEW.
PAT_RT_EXPFILE_DIR is gone.
"""


def install(folder):
    """Gives CRAYPAT_ROOT. The modulefiles are in `folder`/modulefiles."""
    ledger.standing_in("craypat")
    root = folder / "perftools" / VERSION
    tools = {f"bin/{name}": _PAT_RUN for name in ("pat_build", "pat_run", "pat_report")}
    write_tree(root, {**tools, "man/man1/perftools.1.gz": gzip.compress(_MANUAL)})
    for name in tools:
        (root / name).chmod(0o755)
    base = f"#%Module\nsetenv CRAYPAT_ROOT {root}\nprepend-path PATH {root}/bin"
    write_tree(folder / "modulefiles", {f"perftools-base/{VERSION}": base, "perftools": "#%Module"})
    return root
