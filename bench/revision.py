"""Another revision of this repository, to measure beside the present one."""

import os
import subprocess
import sys
from pathlib import Path

from rdcommon.errors import UserError, quoted


def unpack(revision: str, tree: Path) -> dict[str, str]:
    """Unpack and compile it. With the environment that this returns, Python runs its code."""
    words = ["git", "-C", str(Path(__file__).parents[1]), "archive", "--end-of-options", revision]
    archive = subprocess.run(words, capture_output=True)
    if archive.returncode:
        raise UserError(f"this checkout lacks {quoted(revision)}; fetch the whole history")
    tree.mkdir()
    subprocess.run(["tar", "-x", "-C", tree], input=archive.stdout, check=True)
    folders = {package.parents[1] for package in tree.glob("*/rd*/__init__.py")}
    environment = {"PYTHONPATH": os.pathsep.join(map(str, sorted(folders)))}
    for step in (("compileall", "-q", "."), ("rdswitch", "compile", "p4src/compiled/v1model.json")):
        prepare = [sys.executable, "-m", *step]
        subprocess.run(
            prepare, cwd=tree, env=os.environ | environment, check=True, capture_output=True
        )
    return environment
