"""The metrics that a run yields: their names and units, and how values are parsed and printed."""

from typing import Literal, NamedTuple, Self

from rdcommon.quantities import format_duration, format_rate, parse_duration, parse_rate
from rdlab.values import parse_number

Unit = Literal["bit/s", "s", "fraction", "number"]

OF_LINK: dict[str, Unit] = {
    "ratio": "number",
    "ratio_error": "fraction",
    "ratio_swing": "fraction",
    "class_ratio": "number",
    "relative_fairness": "number",
    "settling": "s",
    "utilisation": "fraction",
    "queue_mean": "number",
    "queue_p99": "number",
    "queue_max": "number",
}
OF_FLOWS: dict[str, Unit] = {
    "rate": "bit/s",
    "throughput": "bit/s",
    "of_target": "number",
    "fairness": "number",
    "min_over_max": "number",
    "wait_mean": "s",
    "wait_p50": "s",
    "wait_p99": "s",
    "wait_max": "s",
    "recovery": "s",
    "late": "fraction",
    "loss": "fraction",
    "marked": "fraction",
    "reordered": "fraction",
    "mos": "number",
    "goodput": "bit/s",
    "completion_mean": "s",
    "completion_p50": "s",
    "completion_p99": "s",
    "unfinished": "fraction",
}
OF_SWITCH: dict[str, Unit] = {"switch_wait_max": "s"}
UNITS = OF_LINK | OF_FLOWS | OF_SWITCH


class Name(NamedTuple):
    """The parts of [LINK.][OWNER.]METRIC[@WINDOW]. The owner is a group or a class."""

    link: str
    owner: str
    metric: str
    window: str

    @classmethod
    def parse(cls, text: str) -> Self:
        path, _, window = text.partition("@")
        *owners, metric = path.split(".")
        link = owners.pop(0) if owners and ">" in owners[0] else ""
        return cls(link, ".".join(owners), metric, window)

    def __str__(self) -> str:
        path = ".".join(filter(None, (self.link, self.owner, self.metric)))
        return f"{path}@{self.window}" if self.window else path


def unit(metric: str) -> Unit:
    """The unit of a metric such as `ratio` or `voice.loss`."""
    return UNITS[Name.parse(metric).metric]


def parse(value: object, kind: Unit) -> float:
    if kind == "bit/s":
        return parse_rate(value)
    return parse_duration(value, allow_zero=True) if kind == "s" else parse_number(value)


def format_value(value: float | None, kind: Unit) -> str:
    if value is None:
        return "-"
    if kind == "bit/s":
        return format_rate(value, 3) if value else "0"
    if kind == "s":
        return format_duration(value, 3) if value else "0"
    if kind == "fraction":
        return f"{float(f'{100 * value:.3g}'):g}%"
    if abs(value) >= 100:
        return f"{value:.0f}"
    return f"{value:.2f}" if abs(value) >= 0.1 else f"{value:.2g}"
