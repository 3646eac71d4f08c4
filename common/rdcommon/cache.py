"""The user's cache of compiled code."""

import fcntl
import hashlib
import os
from collections.abc import Callable, Iterable
from pathlib import Path

from rdcommon.errors import UserError


def home() -> Path:
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")


def _unusable(cache: Path, error: OSError) -> UserError:
    return UserError(
        f"{cache}: cannot keep compiled code here: {error.strerror}; "
        "set XDG_CACHE_HOME to a writable directory"
    )


def folder(name: str) -> Path:
    """One command's cache. Whoever can write to it can run code as its user, who is often root."""
    cache = home() / name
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


def compiled(
    name: str, pattern: str, inputs: Iterable[str], compile_to: Callable[[Path], None]
) -> Path:
    """The file in the cache `name` for these inputs, which is compiled unless it is there.

    `pattern` is its name, with {} for the hash of the inputs.
    """
    cache = folder(name)
    kept = cache / pattern.format(hashlib.sha256("\0".join(inputs).encode()).hexdigest()[:32])
    if kept.exists():
        return kept
    # Named by process, because the compiler of a killed command lives on.
    partial = kept.with_suffix(f".{os.getpid()}.partial")
    try:
        # Commands that start together wait for one compilation.
        with kept.with_suffix(".lock").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            try:
                if not kept.exists():
                    compile_to(partial)
                    partial.replace(kept)
            finally:
                partial.unlink(missing_ok=True)
    except OSError as error:
        raise _unusable(cache, error) from None
    return kept
