"""Tells what a job script's command is for. One that is not known here is the job's own work."""

import os
import re
from typing import Sequence

SETUP = "sets the environment up"
READS = "only reads or prints"
EXIT = "ends the script"
JUMP = "leaves a loop or a function"
CHORE = "tends files or the job"
UNPACKS = "makes files that it does not name"
BUILDS = "builds or installs software"
ELSEWHERE = "runs a command on another host"
WORK = "is a program of the job's"
STARTS_SOMETHING = frozenset((WORK, ELSEWHERE))

_NAMES = {
    SETUP: (
        "module ml source . export unset setenv unsetenv set shopt declare typeset readonly local "
        "ulimit limit unlimit umask alias unalias cd chdir pushd popd eval cmsenv workon setopt "
        "deactivate let @ read mapfile readarray shift rehash"
    ),
    READS: (
        "echo printf true false : [ [[ test date pwd hostname whoami id groups nproc uname dirname "
        "basename readlink realpath cat wc head tail cut tr expr seq ls uniq sort bc getconf grep "
        "egrep fgrep sed awk gawk paste rev which type hash tty lscpu printenv stat df du free "
        "foreach switch case default: breaksw"
    ),
    EXIT: "exit logout",
    JUMP: "break continue return",
    CHORE: (
        "mkdir rmdir rm cp mv ln touch chmod chgrp chown tee sleep wait trap kill pkill jobs sync "
        "disown mktemp find diff cmp md5sum sha256sum file ldd ps top uptime mail mailx logger lfs "
        "gzip gunzip bzip2 bunzip2 xz unxz pigz zstd zcat zip dos2unix envsubst sbcast scontrol "
        "squeue sinfo sacct sstat seff scancel sbatch qstat qsub qdel bjobs bsub nvidia-smi quota "
        "rocm-smi lstopo numastat ompi_info getopts onintr column yes tree getent ip ifconfig"
    ),
    UNPACKS: "tar unzip 7z rsync scp sftp wget curl git svn aws gsutil rclone xrdcp",
    BUILDS: (
        "make gmake cmake ninja meson scons configure cc CC ftn c++ gcc g++ gfortran clang clang++ "
        "icc icpc icx icpx ifort ifx nvcc nvc nvc++ nvfortran hipcc mpicc mpicxx mpic++ mpiCC "
        "mpif77 mpif90 mpifort mpiicc mpiifort javac wmake virtualenv pat_build"
    ),
    ELSEWHERE: "ssh rsh pdsh clush pbsdsh blaunch oarsh",
}
_ROLES = {name: role for role, names in _NAMES.items() for name in names.split()}
_CONDA = {
    SETUP: r"(de)?activate|shell\.\w+ (hook|activate)|shell (hook|activate)",
    READS: r"info|list|env list",
    BUILDS: r"create|install|update|env",
    CHORE: r"init|config|shell|clean",
}
# By the names of a tool, what its arguments start with in each role.
_TOOLS = {
    "conda mamba micromamba $CONDA_EXE $MAMBA_EXE": _CONDA,
    "scram scramv1": {SETUP: r"ru\w*", READS: "arch", BUILDS: ""},
    "pip pip3": {CHORE: r"list|freeze|show", BUILDS: ""},
    "modulecmd lmod $LMOD_CMD": {SETUP: r"\w*sh (load|unload|purge)"},
    "module ml": {READS: r"(-\S+ )*(li(st)?|av(ail)?|show|spider|is-\w+)( .*)?$|$"},
    "spack": {SETUP: r"(un)?load|env (de)?activate", READS: r"location|find", BUILDS: "install"},
    "pyenv": {SETUP: r"init|virtualenv-init|shell|activate"},
    "pixi": {SETUP: "shell-hook"},
    "uv": {BUILDS: r"sync|venv|pip"},
    "git": {CHORE: r"rev-parse|log|status|describe|diff|branch"},
    "tar": {CHORE: r"-?[a-wyz]*c[a-wyz]*"},
    "find": {WORK: r".* -exec(dir)? (?!rm|cp|mv|ln|chmod|gzip|touch|ls|cat|grep)\S+"},
    "command": {READS: r"-[vV]"},
    "numactl": {CHORE: r"(-H|-s|--hardware|--show)$"},
    "env set export exec": {CHORE: "$"},
    "ulimit limit": {CHORE: r"(-[a-zA-Z]+)?$"},
}
_SUBCOMMANDS = {name: patterns for names, patterns in _TOOLS.items() for name in names.split()}
# With these, a command that reads would also write, run another or set something.
_DOES_MORE = {
    "sed": r"(^| )(-\w*[if]|--in-place|--file)|(^|[ ;{/$\d])[gpI]*[wWe]( |$)",
    **dict.fromkeys(("awk", "gawk"), r"system|getline|printf?\b[^;}]*[>|]|(^| )-[fiEl]"),
    "sort": r"(^| )(-\w*o|--output|--compress)",
    "uniq": r"(^| )[^-\s]\S* [^-\s]",
    "date": r"(^| )(-s|--set)",
    "hostname": r"(^| )[^-\s]",
}
_OURS = ("hwcheck", "hwcheck.run")
_MEANT_TO_SUCCEED = (
    *_OURS,
    *("mkdir", "rmdir", "rm", "cp", "mv", "ln", "touch", "chmod", "tee", "sleep", "wait", "sync"),
    *("sed", "awk", "sort", "tar", "gzip", "gunzip", "sbcast", "mail", "sbatch", "qsub"),
)
_SYSTEM_FOLDERS = ("", "/bin", "/usr/bin")


def role(words: Sequence[str]) -> str:
    """Returns the role of a simple command, whose words have no quotes."""
    if not words or words[0].startswith("(("):
        return SETUP
    folder, name = os.path.split(words[0])
    rest = " ".join(words[1:])
    if rest in ("--version", "-V", "--help", "-version") and not folder:
        return CHORE
    if name in _OURS and re.match(r"-|rehearse |$", rest):  # A check that guards the job.
        return CHORE
    patterns = _SUBCOMMANDS.get(name, {})
    # Tools for environments lie anywhere, but ./ml or ./env is the user's own program.
    is_tool = folder in _SYSTEM_FOLDERS or SETUP in patterns or BUILDS in patterns
    for found, pattern in patterns.items() if is_tool else ():
        if re.match(rf"(?:{pattern})(?!\w)" if pattern else "", rest):
            return found
    if re.match(r"python[\d.]* (-m (pip|venv|virtualenv)|setup\.py)\b", f"{name} {rest}"):
        return BUILDS
    known = _ROLES.get(name, WORK)
    if folder not in _SYSTEM_FOLDERS and known != BUILDS:  # Such as ./test.
        return WORK
    return _as_used(name, rest, known)


def asks(words: Sequence[str]) -> bool:
    """Returns whether it is a chore whose status is an answer, and so may well be no."""
    return role(words) == CHORE and os.path.basename(words[0]) not in _MEANT_TO_SUCCEED


def is_setup_tool(words: Sequence[str]) -> bool:
    """Returns whether it prints shell text that only sets up, as `conda shell.bash hook` does."""
    name = os.path.basename(words[0]) if words else ""
    return name in _SUBCOMMANDS and name not in _ROLES and role(words) == SETUP


def _as_used(name: str, rest: str, known: str) -> str:
    if name in _DOES_MORE and re.search(_DOES_MORE[name], rest[:2000]):
        return CHORE
    if (name == ":" and re.search(r"\$\{\w+:?[=?]", rest)) or f"{name} {rest[:2]}" == "printf -v":
        return SETUP
    is_wholesale = name in ("cp", "mv", "ln") and re.search(r"[*?]|(^| )-\w*[rRa]", rest)
    return UNPACKS if is_wholesale else known
