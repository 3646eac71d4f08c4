"""Sets aside the results in a folder before others replace them."""

import hashlib
import shutil
from datetime import UTC, datetime
from pathlib import Path

from rdctl.errors import UserError
from rdlab import results
from rdlab.results import REPORT, RESULTS, Json

FOLDER = "earlier"


def _would_be_lost(path: Path, document: Json) -> bool:
    try:
        runs = results.read(path)["runs"]
    except UserError:
        return True
    carried = {run["key"]: run for run in document["runs"]}
    return any(not run["faults"] and carried.get(run["key"]) != run for run in runs)


def set_aside(out: Path, document: Json) -> Path | None:
    """Copies the folder's results and report if they hold a valid run that `document` lacks."""
    path = out / RESULTS
    if not path.exists() or not _would_be_lost(path, document):
        return None
    try:
        written = datetime.fromtimestamp(path.stat().st_mtime, UTC)
        digest = hashlib.sha256(path.read_bytes()).hexdigest()
        folder = out / FOLDER / f"{written:%Y-%m-%d-%H%M%S}-{digest[:6]}"
        folder.mkdir(parents=True, exist_ok=True)
        for file in filter(Path.exists, (path, out / REPORT)):
            shutil.copyfile(file, folder / file.name)
    except OSError as error:
        raise UserError(
            f"cannot set aside {path}: {error.strerror}; mend that, and repeat the command"
        ) from None
    return folder
