"""How long the pipeline takes to compile: `python -m bench.compile_time`."""

import shutil
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

from bench.metrics import Metric, present
from bench.timing import cost
from p4src.compile import COMPILED, COMPILER, compile_v1model


def metrics() -> Iterator[Metric]:
    with tempfile.TemporaryDirectory() as scratch:
        words = "rdswitch", "compile", COMPILED / "v1model.json"
        first, again = (cost(*words, XDG_CACHE_HOME=scratch) for _ in range(2))
        yield Metric("rdswitch compile, with an empty cache", first.seconds, "s")
        yield Metric("its peak memory", first.peak_mb, "MB")
        yield Metric("rdswitch compile, again", again.seconds, "s", most=1)
        if shutil.which(COMPILER):
            start = time.perf_counter()
            compile_v1model(Path(scratch))
            yield Metric("p4c, from P4 to BMv2 JSON", time.perf_counter() - start, "s")


if __name__ == "__main__":
    present(metrics)
