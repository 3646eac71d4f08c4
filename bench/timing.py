"""Times a command as a user runs it."""

import os
import shutil
import subprocess
import sysconfig
import time
from typing import NamedTuple

from rdcommon.errors import UserError


class Cost(NamedTuple):
    seconds: float
    peak_mb: float


def cost(program: str, *arguments: object, **environment: str) -> Cost:
    """Run a command and measure it. This installation's program is preferred to one on PATH."""
    words = [shutil.which(program, path=sysconfig.get_path("scripts")) or program]
    words += map(str, arguments)
    start = time.perf_counter()
    with subprocess.Popen(words, stdout=subprocess.DEVNULL, env=os.environ | environment) as child:
        _, status, usage = os.wait4(child.pid, 0)
    if status:
        raise UserError(f"{' '.join(words)} failed")
    return Cost(time.perf_counter() - start, usage.ru_maxrss * 1024 / 1e6)


def fastest_s(program: str, *arguments: object, repeats: int = 3) -> float:
    return min(cost(program, *arguments).seconds for _ in range(repeats))
