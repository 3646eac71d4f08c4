"""Compiles eBPF programs, and keeps them in the user's cache."""

import os
import subprocess
from functools import partial
from pathlib import Path

from rdcommon import cache
from rdcommon.errors import UserError
from rdhost.programs import BPF, Program

# -g emits the BTF type information that libbpf needs to relocate a program for the running kernel.
_FLAGS = ("-target", "bpf", "-std=gnu2x", "-mcpu=v2", "-O2", "-g")


def build(program: Program) -> bytes:
    """The program as an ELF object."""
    inputs = (program.source, *_FLAGS)
    path = cache.compiled("rdhost", f"{program.name}-{{}}.o", inputs, partial(_compile, program))
    try:
        return path.read_bytes()
    except OSError as error:
        raise UserError(
            f"{path}: cannot read it: {error.strerror}; delete it to have it rebuilt"
        ) from None


def _compile(program: Program, output: Path) -> None:
    clang = os.environ.get("CLANG") or "clang"
    command = [clang, *_FLAGS, f"-I{BPF}", "-c", str(program.path), "-o", str(output)]
    try:
        result = subprocess.run(command, capture_output=True, text=True)
    except OSError as error:
        raise UserError(
            f"cannot run {clang}: {error.strerror}; install clang, or name another in CLANG"
        ) from None
    if "'bpf/bpf_" in result.stderr:
        raise UserError("libbpf's headers are missing; install libbpf-dev")
    if result.returncode:
        errors = [line for line in result.stderr.splitlines() if "error" in line]
        raise UserError(f"{clang} failed on {program.name}: {''.join(errors[:1]) or 'no message'}")
