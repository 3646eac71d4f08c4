"""Prometheus's text format, version 0.0.4.

prometheus_client's encoder takes seven times as long, which for a thousand links is a whole period.
"""

from collections.abc import Sequence
from functools import lru_cache

CONTENT_TYPE = "text/plain; version=0.0.4; charset=utf-8"

_ESCAPES = str.maketrans({"\\": r"\\", "\n": r"\n", '"': r"\""})


@lru_cache(maxsize=4096)
def _escaped(value: str) -> str:
    return value.translate(_ESCAPES)


class Metric:
    """One metric's samples."""

    def __init__(self, name: str, kind: str, help_text: str, labels: Sequence[str]) -> None:
        self._name = name
        self._labels = ",".join(f'{key}="{{{labels.index(key)}}}"' for key in sorted(labels))
        help_text = help_text.replace("\\", r"\\").replace("\n", r"\n")
        self._lines = [f"# HELP {name} {help_text}\n# TYPE {name} {kind}\n"]

    def add_metric(self, labels: Sequence[str], value: float) -> None:
        pairs = self._labels.format(*map(_escaped, labels))
        series = f"{self._name}{{{pairs}}}" if pairs else self._name
        self._lines.append(f"{series} {float(value)}\n")

    def add_histogram(
        self, labels: Sequence[str], edges: tuple[float, ...], counts: Sequence[int], total: float
    ) -> None:
        """`counts` are cumulative: one for each edge, and then that of all observations."""
        pairs = self._labels.format(*map(_escaped, labels))
        self._lines.append(_histogram(self._name, edges).format(*counts, pairs=pairs, total=total))

    def encode(self) -> bytes:
        return "".join(self._lines).encode()


@lru_cache
def _histogram(name: str, edges: tuple[float, ...]) -> str:
    """A template for all its lines."""
    bounds = [*(f"{edge:.9g}" for edge in edges), "+Inf"]
    lines = [f'{name}_bucket{{{{{{pairs}},le="{le}"}}}} {{{n}}}\n' for n, le in enumerate(bounds)]
    lines.append(f"{name}_count{{{{{{pairs}}}}}} {{{len(edges)}}}\n")
    lines.append(f"{name}_sum{{{{{{pairs}}}}}} {{total}}\n")
    return "".join(lines)
