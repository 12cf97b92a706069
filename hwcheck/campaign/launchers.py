"""Programs that start the work somewhere else, and what they tell the ranks that they start."""

import os
import re

from hwcheck import TYPE_CHECKING

if TYPE_CHECKING:
    from collections.abc import Mapping, Sequence

    from hwcheck.node import Node

_LAUNCHERS = (
    "srun sbatch salloc aprun jsrun lrun ibrun qsub bsub flux ssh pdsh clush docker charmrun"
)
# These may have an ending, as in mpirun.openmpi.
_MPI_LAUNCHERS = ("mpirun", "mpiexec", "orterun", "prterun", "oshrun")
# These run their operands, so a launcher may stand among those.
_WRAPPERS = (
    "env time timeout nice nohup numactl taskset stdbuf chrt ionice setsid exec command sudo eval"
)
_SHELLS = ("sh", "bash", "dash", "ksh", "zsh", "csh", "tcsh")
_BEFORE_A_COMMAND = r"\w+=.*|if|then|else|elif|do|while|until|!|\{"
_SCRIPT_BYTES = 256 * 1024

# The rank, the number of ranks and the launch. mpirun inside a job also has Slurm's, for itself.
_RANK_VARIABLES = (
    ("OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE", ("PMIX_NAMESPACE", "OMPI_MCA_ess_base_jobid")),
    ("PMI_RANK", "PMI_SIZE", ("SLURM_JOB_ID", "SLURM_STEP_ID", "PALS_APID")),
    ("PALS_RANKID", "PALS_WORLD_SIZE", ("PALS_APID",)),
    ("FLUX_TASK_RANK", "FLUX_JOB_SIZE", ("FLUX_JOB_ID",)),
    ("SLURM_PROCID", "SLURM_STEP_NUM_TASKS", ("SLURM_JOB_ID", "SLURM_STEP_ID")),
)


def rank_in(env: "Mapping[str, str]") -> "tuple[int, int, str]":
    """This process's rank, the number of ranks, and what tells its launch from others."""
    for rank, size, launch in _RANK_VARIABLES:
        words = (env.get(name, "") for name in (rank, size))
        numbers = [int(word) for word in words if word.isdecimal() and len(word) < 8]
        if len(numbers) == 2 and numbers[0] < numbers[1]:
            return numbers[0], numbers[1], ".".join(env[n] for n in launch if n in env)
    return 0, 1, ""


def launcher_in(node: "Node", argv: "Sequence[str]", depth: int = 2) -> "str | None":
    """The launcher that the command is, wraps, or calls from its shell text or script."""
    name = os.path.basename(argv[0])
    if _is_launcher(name):
        return name
    if name in _WRAPPERS.split():
        later = (n for n in range(1, len(argv)) if node.which(argv[n]) or _is_launcher(argv[n]))
        start = next(later, None)
        return launcher_in(node, argv[start:], depth) if start else None
    if not depth:
        return None
    if name not in _SHELLS:
        text = _text_of(node, node.which(argv[0]))
        is_script = text.startswith("#!") and re.match(r"#!.*[/ ](?:ba|da|k|z|t?c)?sh\b", text)
        # A program such as ldd or a compiler's wrapper is a script too, but nobody's job script.
        return _launcher_in_text(node, text, depth - 1) if is_script else None
    return _launcher_in_text(node, _text_for_a_shell(node, argv[1:]), depth - 1)


def _text_for_a_shell(node: "Node", words: "Sequence[str]") -> str:
    """Its first operand with -c, and else that file's text. Later words are the script's own."""
    is_text = is_value = False
    for word in words:
        if not (is_value or word.startswith(("-", "+"))):
            return word if is_text else _text_of(node, word)
        is_text |= bool(re.fullmatch(r"-[A-Za-z]*c[A-Za-z]*", word))
        is_value = bool(re.fullmatch(r"[-+][A-Za-z]*[oO]|--rcfile|--init-file", word))
    return ""


def _is_launcher(name: str) -> bool:
    if name.startswith(_MPI_LAUNCHERS):
        return bool(re.fullmatch(rf"(?:{'|'.join(_MPI_LAUNCHERS)})(?:[._]\w+)?", name))
    return name in _LAUNCHERS.split()


def _text_of(node: "Node", path: "str | None") -> str:
    status = node.stat(path) if path else None
    # Reading a pipe would take the script away from the shell.
    return (path and status and status.st_size and node.read(path, _SCRIPT_BYTES)) or ""


def _launcher_in_text(node: "Node", text: str, depth: int) -> "str | None":
    code = re.sub(r"""'[^'\n]*'|"[^"\n]*"|(?:^|(?<=\s))#.*""", "''", text.replace("\\\n", " "))
    for command in re.split(r"[\n;&|(`]", code):
        words = command.split()
        while words and re.fullmatch(_BEFORE_A_COMMAND, words[0]):
            del words[0]
        is_lookup = words[:2] == ["command", "-v"]
        found = launcher_in(node, words[:50], depth) if words and not is_lookup else None
        if found:
            return found
    return None
