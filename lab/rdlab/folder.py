"""A folder of results. It has one writer at a time, and replacing results loses no valid run."""

import fcntl
import hashlib
import json
import os
import re
import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from pathlib import Path

from rdcommon import files
from rdcommon.errors import UserError
from rdlab import results
from rdlab.results import REPORT, RESULTS, Json

EARLIER = "earlier"
_REPORT_TITLE = re.compile("<title>[^<]* \N{MIDDLE DOT} ratedelay</title>".encode())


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
    if earlier := _set_aside(out, document):
        say(f"The earlier results are now in {earlier}.")
    results.write(out / RESULTS, json.dumps(document))
    # The report of the replaced results is out of date.
    for report in _own_report(out):
        report.unlink()


def check_report(out: Path) -> None:
    """Raise UserError if writing a report would replace a file that is not one."""
    if os.path.lexists(out / REPORT) and not _own_report(out):
        raise UserError(f"{out / REPORT} was not written by rdlab; move it, or give another --out")


def _own_report(out: Path) -> list[Path]:
    """The folder's report, if it has one that any release of rdlab wrote."""
    path = out / REPORT
    with suppress(UserError):
        if _REPORT_TITLE.search(files.read_bytes(path, results.MOST_MIB)):
            return [path]
    return []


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
        digest = hashlib.sha256(files.read_bytes(path, results.MOST_MIB)).hexdigest()
        folder = out / EARLIER / f"{written:%Y-%m-%d-%H%M%S}-{digest[:6]}"
        folder.mkdir(parents=True, exist_ok=True)
        for file in (path, *_own_report(out)):
            shutil.copyfile(file, folder / file.name)
    except OSError as error:
        raise UserError(
            f"cannot set aside {path}: {error.strerror}; fix that, and repeat the command"
        ) from None
    return folder
