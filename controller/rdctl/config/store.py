"""Rewrites a file so that a crash, a full disk or someone else's edit loses nothing."""

import errno
import os
import shutil
import tempfile
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from rdcommon.errors import UserError
from rdcommon.yamlfile import MAX_BYTES, read_text

_ATTEMPTS = 5


def rewrite(path: Path, edit: Callable[[str], str]) -> None:
    """Replace the file's text with `edit(text)`, starting again if the file changes meanwhile."""
    for _ in range(_ATTEMPTS):
        old = read_text(path)
        new = edit(old)
        if len(new.encode()) > MAX_BYTES:
            raise UserError(f"{path}: would grow past the limit of 1 MiB; shorten it")
        try:
            if new == old or _swap(path.resolve(), old, new):
                return
        except OSError as error:
            raise UserError(f"{path}: cannot write it: {error.strerror}") from None
    raise UserError(f"{path}: something else keeps writing it; try again")


def _swap(path: Path, old: str, new: str) -> bool:
    # Renaming needs only the directory's permission, and would override the file's.
    if not os.access(path, os.W_OK):
        raise PermissionError(errno.EACCES, "it is read-only")
    descriptor, name = tempfile.mkstemp(prefix=f".{path.name}.", dir=path.parent)
    draft = Path(name)
    try:
        with os.fdopen(descriptor, "wb") as file:
            original = path.stat()
            os.fchown(descriptor, original.st_uid, original.st_gid)
            shutil.copystat(path, draft)
            file.write(new.encode())
            file.flush()
            os.fsync(descriptor)
        if read_text(path) != old:
            return False
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
    # The file has been replaced, and a failure here must not be reported as if it had not.
    with suppress(OSError):
        _sync_directory(path.parent)
    return True


def _sync_directory(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
