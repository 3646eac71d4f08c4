"""Reads a file that a user has named, which may turn out to be a device, a pipe or a disk image."""

import stat
from pathlib import Path

from rdcommon.errors import UserError


def read_bytes(path: Path, most_mib: int) -> bytes:
    """A regular file's content. Anything else is refused without waiting for it."""
    try:
        found = path.stat()
        if not stat.S_ISREG(found.st_mode):
            raise UserError(f"cannot read {path}: it is not a regular file; name one")
        if found.st_size > most_mib << 20:
            raise UserError(
                f"{path} is larger than the limit of {most_mib} MiB; is it the right file?"
            )
        return path.read_bytes()
    except OSError as error:
        raise UserError(f"cannot read {path}: {error.strerror}") from None
