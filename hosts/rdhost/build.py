"""Compiles eBPF programs, and keeps them in the user's cache."""

import hashlib
import os
import subprocess
import tempfile
from pathlib import Path

from rdcommon.errors import UserError
from rdhost.programs import BPF, Program

# -g makes the type information by which libbpf fits a program to the running kernel.
_FLAGS = ("-target", "bpf", "-mcpu=v2", "-O2", "-g")


def build(program: Program) -> bytes:
    """The program as an ELF object."""
    digest = hashlib.sha256(repr((program.source, _FLAGS)).encode()).hexdigest()[:32]
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "rdhost")
    kept = cache / f"{program.name}-{digest}.o"
    try:
        cache.mkdir(mode=0o700, parents=True, exist_ok=True)
        # What is kept here runs in the kernel.
        if cache.stat().st_uid != os.geteuid() or cache.stat().st_mode & 0o022:
            raise PermissionError(0, "another user can write to it")
        if not kept.exists():
            with tempfile.TemporaryDirectory(dir=cache) as scratch:
                _compile(program, Path(scratch, kept.name)).replace(kept)
        return kept.read_bytes()
    except OSError as error:
        raise UserError(
            f"{cache}: cannot keep compiled eBPF here: {error.strerror}; "
            "set XDG_CACHE_HOME to a directory of your own"
        ) from None


def _compile(program: Program, output: Path) -> Path:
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
    return output
