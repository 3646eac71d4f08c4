"""Finds the SDE's source for the tests."""

import os
import shutil
from pathlib import Path


def sde_source():
    """The folder bf-drivers under $SDE, or else beside a run_switchd.sh on PATH, or None."""
    script = shutil.which("run_switchd.sh")
    root = os.environ.get("SDE") or (script and Path(script).resolve().parent)
    drivers = root and Path(root, "pkgsrc/bf-drivers")
    return drivers if drivers and drivers.is_dir() else None
