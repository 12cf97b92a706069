"""Runs the performance kernels that this machine cannot: AVX-512 in Bochs, NEON in qemu-user.

Neither has a Python. So the calls are noted first, then made by a generated program, and what they
returned is at last handed to the real class, whose own checks judge it.
"""

import re
import subprocess
from array import array
from contextlib import suppress

from hwcheck.node.performance import kernels
from tests.lab.cache import need_files, need_programs

# The programs' own memory. Each call's vectors are copied to VECTORS.
VECTORS, MEMORY, MEMORY_BYTES = 0x1000000, 0x1001000, 0x100000
_ANSWER_BYTES = 8 + 128
_ARGUMENTS = ("rdi", "rsi", "rdx", "rcx", "r8")
_BIOS, _VGA_BIOS = "/usr/share/bochs/BIOS-bochs-latest", "/usr/share/vgabios/vgabios.bin"

_BOOT_SECTOR = """
.intel_syntax noprefix
.code16
    cli; xor ax, ax; mov ds, ax
    in al, 0x92; or al, 2; out 0x92, al                 # the memory above 1 MiB
    mov dword ptr [0x1000], 0x2003                      # page tables for the first 32 MiB
    mov dword ptr [0x2000], 0x3003
    .set page, 0
    .rept 16
    mov dword ptr [0x3000 + 8 * page], 0x200000 * page + 0x83
    .set page, page + 1
    .endr
    mov eax, 0x1000; mov cr3, eax
    mov eax, 0x40620; mov cr4, eax                      # PAE, SSE and XSAVE
    mov ecx, 0xC0000080; rdmsr; or ah, 1; wrmsr         # long mode
    lgdt [table]
    mov eax, 0x80000013; mov cr0, eax
    ljmp 8, offset long_mode
.code64
long_mode:
    xor ecx, ecx; xor edx, edx; mov eax, 0xE7; xsetbv   # AVX-512's registers
    mov esp, 0x7000; mov eax, 0x200000; jmp rax
table: .word 15; .long table; .word 0; .quad 0x00209A0000000000
.org 510
.word 0xAA55
"""
_BOCHS = f"""
cpu: model=corei7_skylake_x, reset_on_triple_fault=0
memory: guest=32, host=32
romimage: file={_BIOS}, options=fastboot
vgaromimage: file={_VGA_BIOS}
optramimage1: file=program.bin, address=0x200000
floppya: 1_44=boot.bin, status=inserted
boot: floppy
display_library: term
port_e9_hack: enabled=1
sound: driver=dummy
log: bochs.log
panic: action=fatal
"""


class _Replayed(kernels.Kernels):
    def __init__(self, instructions):
        self.instructions, self.calls, self.answers = instructions, [], []
        self._lanes, self._address = range(instructions.lanes), VECTORS
        self._vectors = array("d")

    def _call(self, name, *args):
        if not self.answers:
            self.calls.append((name, args, self._vectors.tobytes().ljust(128, b"\0")))
            return 0
        answer = self.answers.pop(0)
        self._vectors = array("d", answer[8:])
        return int.from_bytes(answer[:8], "little")


def run(instructions, steps, folder):
    """Calls each step with the kernels. Returns for each whether its check held."""
    replayed = _Replayed(instructions)
    for step in steps:
        with suppress(kernels.WrongResult):
            step(replayed)
    code = {k: v for file in instructions.files for k, v in kernels.machine_code(file).items()}
    functions = "".join(f"{name}: {_data(body)}\n" for name, body in code.items())
    emulate = _in_bochs if instructions.arch == "x86_64" else _in_qemu
    output = emulate(replayed.calls, functions, folder)
    assert len(output) == _ANSWER_BYTES * len(replayed.calls)
    replayed.answers = [output[n : n + _ANSWER_BYTES] for n in range(0, len(output), _ANSWER_BYTES)]
    return [holds(step, replayed) for step in steps]


def holds(step, real):
    try:
        step(real)
    except kernels.WrongResult:
        return False
    return True


def _data(content):
    return ".byte " + ",".join(map(str, content))


def _link(folder, name, source, *options, prefix=""):
    (folder / "source.s").write_text(source + "\n")
    for command in (["as", "source.s", "-o", "code.o"], ["ld", *options, "code.o", "-o", name]):
        done = subprocess.run([prefix + command[0], *command[1:]], cwd=folder, capture_output=True)
        assert not done.returncode, done.stderr


def _in_bochs(calls, functions, folder):
    need_programs("bochs", "as", "ld")
    need_files(_BIOS, _VGA_BIOS)
    lines = [".intel_syntax noprefix"]
    for name, args, vectors in calls:
        lines += [
            f"jmp 2f; 1: {_data(vectors)}",
            f"2: lea rsi, [rip+1b]; mov edi, {VECTORS}; mov ecx, 128; rep movsb",
            *(f"mov {_ARGUMENTS[number]}, {arg}" for number, arg in enumerate(args)),
            f"call {name}; mov [{VECTORS - 8}], rax; call print",
        ]
    lines += [
        "lea rsi, [rip+off]; mov ecx, 8; mov dx, 0x8900; rep outsb; hlt",
        'off: .ascii "Shutdown"',
        # A line of letters, two to a byte, since it shares a terminal with Bochs.
        f"print: mov esi, {VECTORS - 8}; mov ecx, {_ANSWER_BYTES}; mov al, 60; out 0xE9, al",
        "1: mov al, [rsi]; shr al, 4; add al, 97; out 0xE9, al",
        "lodsb; and al, 15; add al, 97; out 0xE9, al; loop 1b",
        "mov al, 10; out 0xE9, al; ret",
    ]
    flat = "--oformat=binary"
    _link(folder, "program.bin", "\n".join([*lines, functions]), flat, "-Ttext=0x200000")
    _link(folder, "boot.bin", _BOOT_SECTOR, flat, "-Ttext=0x7c00")
    (folder / "bochsrc").write_text(_BOCHS)
    (folder / "commands").write_text("continue\nquit\n")
    shown = subprocess.run(
        ["bochs", "-q", "-f", "bochsrc", "-rc", "commands"],
        cwd=folder,
        env={"TERM": "vt100", "PATH": "/usr/bin:/bin"},
        stdin=subprocess.DEVNULL,
        capture_output=True,
        timeout=300,
    )
    letters = b"".join(re.findall(rb"<([a-p]{%d})" % (2 * _ANSWER_BYTES), shown.stdout))
    assert letters, shown
    digits = bytes.maketrans(b"abcdefghijklmnop", b"0123456789abcdef")
    return bytes.fromhex(letters.translate(digits).decode())


def _in_qemu(calls, functions, folder):
    need_programs("qemu-aarch64-static", "aarch64-linux-gnu-as", "aarch64-linux-gnu-ld")
    lines = [".global _start", "_start:"]
    for name, args, vectors in calls:
        lines += [
            f"b 2f; 1: {_data(vectors)}",
            f"2: adr x0, 1b; ldp q0, q1, [x0]; ldr x19, ={VECTORS}; stp q0, q1, [x19]",
            *(f"ldr x{number}, ={arg}" for number, arg in enumerate(args)),
            f"bl {name}; str x0, [x19, -8]",
            f"mov x0, 1; sub x1, x19, 8; mov x2, {_ANSWER_BYTES}; mov x8, 64; svc 0",  # write
        ]
    lines += ["mov x0, 0; mov x8, 93; svc 0", functions, f".bss; .skip {2 * MEMORY_BYTES}"]
    where = f"-Tbss={VECTORS - 0x1000:#x}"
    _link(folder, "program", "\n".join(lines), where, prefix="aarch64-linux-gnu-")
    return subprocess.check_output(["qemu-aarch64-static", folder / "program"], timeout=300)
