"""A folder of results. It has one writer at a time, and replacing results loses no valid run."""

import fcntl
import hashlib
import json
import os
import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path

from rdcommon.errors import UserError
from rdlab import results
from rdlab.results import REPORT, RESULTS, Json

EARLIER = "earlier"


@contextmanager
def locked(out: Path) -> Iterator[None]:
    try:
        out.mkdir(parents=True, exist_ok=True)
        descriptor = os.open(out, os.O_RDONLY)
    except OSError as error:
        raise UserError(f"cannot use {out}: {error.strerror}; give another --out") from None
    try:
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise UserError(f"another run writes to {out}; give another --out") from None
        yield
    finally:
        os.close(descriptor)


def publish(out: Path, document: Json, say: Callable[[str], None]) -> None:
    ours = (out / RESULTS).exists()
    if earlier := _set_aside(out, document):
        say(f"The earlier results are now in {earlier}.")
    results.write(out / RESULTS, json.dumps(document))
    # The report of the replaced results is out of date. A report.html with no results beside it was
    # not written by rdlab, so it stays.
    if ours:
        (out / REPORT).unlink(missing_ok=True)


def _would_be_lost(path: Path, document: Json) -> bool:
    try:
        runs = results.read(path)["runs"]
    except UserError:
        return True
    carried = {run["key"]: run for run in document["runs"]}
    return any(not run["faults"] and carried.get(run["key"]) != run for run in runs)


def _set_aside(out: Path, document: Json) -> Path | None:
    """Copies the folder's results and report if they hold a valid run that `document` lacks."""
    path = out / RESULTS
    if not path.exists() or not _would_be_lost(path, document):
        return None
    try:
        written = datetime.fromtimestamp(path.stat().st_mtime, UTC)
        digest = hashlib.sha256(path.read_bytes()).hexdigest()
        folder = out / EARLIER / f"{written:%Y-%m-%d-%H%M%S}-{digest[:6]}"
        folder.mkdir(parents=True, exist_ok=True)
        for file in filter(Path.exists, (path, out / REPORT)):
            shutil.copyfile(file, folder / file.name)
    except OSError as error:
        raise UserError(
            f"cannot set aside {path}: {error.strerror}; fix that, and repeat the command"
        ) from None
    return folder
