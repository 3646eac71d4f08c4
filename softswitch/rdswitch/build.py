"""Compiles C++ into shared libraries, which are kept in the user's cache."""

import os
import platform
import shlex
import subprocess
from functools import partial
from pathlib import Path

from rdcommon import cache
from rdcommon.errors import UserError

NATIVE = Path(__file__).parent / "native"
_FLAGS = ("-std=c++23", "-O2", "-shared", "-fPIC", "-fvisibility=hidden", "-pthread")
_TIMEOUT_S = 300


def build_core() -> Path:
    """The part that is the same for every P4 program."""
    return _build("core", (NATIVE / "core.cc").read_text(), sorted(NATIVE.glob("*.h")))


def build_program(source: str) -> Path:
    """One P4 program, from the C++ that rdswitch.compiler made of it."""
    return _build("program", source, [NATIVE / "abi.h", NATIVE / "p4.h"])


def _build(kind: str, source: str, headers: list[Path]) -> Path:
    command = [*shlex.split(os.environ.get("CXX") or "c++"), *_FLAGS]
    inputs = [source, *command, platform.machine(), *(path.read_text() for path in headers)]
    return cache.compiled("rdswitch", f"{kind}-{{}}.so", inputs, partial(_compile, command, source))


def _compile(command: list[str], source: str, library: Path) -> None:
    try:
        result = subprocess.run(
            [*command, f"-I{NATIVE}", "-x", "c++", "-", "-o", library, "-ldl"],
            input=source,
            capture_output=True,
            text=True,
            timeout=_TIMEOUT_S,
        )
    except FileNotFoundError:
        raise UserError(
            f"the C++ compiler {command[0]} is not on PATH; install g++, or name another in CXX"
        ) from None
    except subprocess.TimeoutExpired:
        raise UserError(f"{command[0]} did not finish in {_TIMEOUT_S} s") from None
    if result.returncode != 0:
        lines = result.stderr.splitlines() or [f"exit status {result.returncode}"]
        # The linker says "failed" where the compiler says "error".
        cause = next((x for x in lines if "error" in x or "failed" in x), lines[-1])
        raise UserError(f"{command[0]} failed: {cause}")
