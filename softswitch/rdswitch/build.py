"""Compiles C++ into shared libraries, which are kept in the user's cache."""

import fcntl
import hashlib
import os
import platform
import shlex
import subprocess
from pathlib import Path

from rdcommon.errors import UserError

NATIVE = Path(__file__).parent / "native"
_FLAGS = ("-std=c++17", "-O2", "-shared", "-fPIC", "-fvisibility=hidden", "-pthread")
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
    digest = hashlib.sha256("\0".join(inputs).encode()).hexdigest()[:32]
    cache = private_cache("rdswitch")
    library = cache / f"{kind}-{digest}.so"
    try:
        if not library.exists():
            # Switches that start together wait for one compilation.
            with library.with_suffix(".lock").open("w") as lock:
                fcntl.flock(lock, fcntl.LOCK_EX)
                if not library.exists():
                    _compile(command, source, library)
    except OSError as error:
        raise _unusable(cache, error) from None
    return library


def _unusable(cache: Path, error: OSError) -> UserError:
    return UserError(
        f"{cache}: cannot keep compiled code here: {error.strerror}; "
        "set XDG_CACHE_HOME to a writable directory"
    )


def cache_home() -> Path:
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")


def private_cache(name: str) -> Path:
    """Whoever can write a cache of code can run code as its user, who is often root."""
    cache = cache_home() / name
    try:
        cache.mkdir(mode=0o700, parents=True, exist_ok=True)
        status = cache.stat()
    except OSError as error:
        raise _unusable(cache, error) from None
    if status.st_uid != os.geteuid() or status.st_mode & 0o022:
        raise UserError(
            f"{cache}: another user can write to this cache of compiled code; "
            "remove it, or set XDG_CACHE_HOME to a directory of your own"
        )
    return cache


def _compile(command: list[str], source: str, library: Path) -> None:
    # Renamed when whole, and named by process because a killed switch's compiler lives on.
    partial = library.with_suffix(f".{os.getpid()}.partial")
    try:
        result = subprocess.run(
            [*command, f"-I{NATIVE}", "-x", "c++", "-", "-o", partial, "-ldl"],
            input=source,
            capture_output=True,
            text=True,
            timeout=_TIMEOUT_S,
        )
        if result.returncode != 0:
            lines = result.stderr.splitlines() or [f"exit status {result.returncode}"]
            # The linker says "failed" where the compiler says "error".
            cause = next((x for x in lines if "error" in x or "failed" in x), lines[-1])
            raise UserError(f"{command[0]} failed: {cause}")
        partial.replace(library)
    except FileNotFoundError:
        raise UserError(
            f"the C++ compiler {command[0]} is not on PATH; install g++, or name another in CXX"
        ) from None
    except subprocess.TimeoutExpired:
        raise UserError(f"{command[0]} did not finish in {_TIMEOUT_S} s") from None
    finally:
        partial.unlink(missing_ok=True)
