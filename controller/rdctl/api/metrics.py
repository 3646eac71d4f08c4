"""Prometheus metrics: what `rdctl show` reports, in base units."""

from collections.abc import Iterator
from typing import Any, NamedTuple, get_args

from rdctl.api.exposition import Metric
from rdctl.api.status import State
from rdctl.policies import POLICIES, SWITCH_EXTENSIONS, extension

Report = dict[str, Any]

_BYTES = 1 / 8
"""Of a bit. Prometheus's base unit is the byte."""


class _Field(NamedTuple):
    """One key of the report as a metric. It is a counter if its name ends in _total."""

    key: str
    name: str
    help: str
    scale: float = 1


_SWITCH = (
    _Field("failures", "switch_failures_total", "Times that the switch was found to be down."),
    _Field("pipeline_pushes", "pipeline_pushes_total", "Times that the pipeline was loaded."),
    _Field("ticks", "loop_ticks_total", "Runs of the control loop; two make a period."),
    _Field("tick_seconds", "loop_tick_seconds_total", "Time in ticks, waiting included."),
    _Field("missed_periods", "loop_missed_periods_total", "Periods in which a tick was late."),
)
_LINK = (
    _Field("k", "link_k", "The intended rate of a greedy R flow over a greedy D flow's."),
    _Field("ratio", "link_ratio", "The measured rate of a greedy R flow over a greedy D flow's."),
    _Field("d_ms", "link_delay_bound_seconds", "The bound on a class D packet's wait.", 1e-3),
    _Field("rate_bps", "link_rate_bytes_per_second", "The link's rate.", _BYTES),
)
_CLASS = (
    _Field("flows", "flows", "Active flows."),
    _Field("greedy_flows", "greedy_flows", "Flows that take all the rate they can get."),
    _Field(
        "service_rate_bps", "service_rate_bytes_per_second", "The rate given to the class.", _BYTES
    ),
    _Field(
        "share_bps",
        "share_bytes_per_second",
        "The rate that one greedy flow or host is due.",
        _BYTES,
    ),
    _Field(
        "rate_bps", "rate_bytes_per_second", "The rate at which the class was forwarded.", _BYTES
    ),
    _Field("limit_bytes", "buffer_bytes", "The limit of the class's queue."),
    _Field("packets", "packets_total", "Packets forwarded."),
    _Field("bytes", "bytes_total", "Bytes forwarded."),
    _Field("marks", "marks_total", "Packets marked Congestion Experienced."),
)
_RECENT_WAITS = {
    "p99": "The 99th percentile of recent waits of forwarded packets.",
    "max": "The longest recent wait of a forwarded packet.",
}


def _family(name: str, text: str, labels: list[str]) -> Metric:
    kind = "counter" if name.endswith("_total") else "gauge"
    return Metric(f"ratedelay_{name}", kind, text, labels)


def _fields(
    fields: tuple[_Field, ...], labels: list[str], rows: list[tuple[list[str], Report]]
) -> Iterator[Metric]:
    for field in fields:
        family = _family(field.name, field.help, labels)
        for values, row in rows:
            if row[field.key] is not None:
                family.add_metric(values, row[field.key] * field.scale)
        yield family


def _health(report: Report) -> Iterator[Metric]:
    config_ok = _family("config_ok", "0 if the last reload was refused.", [])
    config_ok.add_metric([], report["config_ok"])
    states = _family("switch_state", "1 for the state that the switch is in.", ["switch", "state"])
    for switch in report["switches"]:
        for state in get_args(State):
            states.add_metric([switch["name"], state], switch["state"] == state)
    yield from (config_ok, states)
    yield from _fields(_SWITCH, ["switch"], [([s["name"]], s) for s in report["switches"]])


def _ports(report: Report) -> Iterator[Metric]:
    labels = ["switch", "port"]
    up = _family("port_up", "1 if the port's interface can carry frames.", [*labels, "interface"])
    lost = _family("port_lost_frames_total", "Frames lost outside the queues.", [*labels, "cause"])
    for switch in report["switches"]:
        for port in switch["ports"]:
            at = [switch["name"], str(port["port"])]
            up.add_metric([*at, port["interface"]], port["state"] == "up")
            for cause, count in port["lost_frames"].items():
                lost.add_metric([*at, cause], count)
    yield from (up, lost)


def _links(links: list[tuple[list[str], Report]]) -> Iterator[Metric]:
    info = _family("link_info", "The link's policy.", ["switch", "port", "policy"])
    for values, link in links:
        info.add_metric([*values, link["policy"]], 1)
    yield info
    yield from _fields(_LINK, ["switch", "port"], links)


def _classes(classes: list[tuple[list[str], Report]]) -> Iterator[Metric]:
    labels = ["switch", "port", "class"]
    drops = _family("drops_total", "Packets dropped.", [*labels, "cause"])
    for values, row in classes:
        for cause, count in row["drops"].items():
            drops.add_metric([*values, cause], count)
    yield drops
    yield from _waits(labels, classes)
    yield from _fields(_CLASS, labels, classes)


def _waits(labels: list[str], classes: list[tuple[list[str], Report]]) -> Iterator[Metric]:
    waits = Metric("ratedelay_wait_seconds", "histogram", "Waits of forwarded packets.", labels)
    for values, row in classes:
        if row["wait_histogram"]:
            waits.add_histogram(values, *row["wait_histogram"])
    yield waits
    for key, text in _RECENT_WAITS.items():
        recent = _family(f"wait_{key}_seconds", text, labels)
        for values, row in classes:
            if row["wait_ms"]:
                recent.add_metric(values, row["wait_ms"][key] / 1e3)
        yield recent


def _own(
    metric: extension.Metric, labels: list[str], rows: list[tuple[list[str], Report]]
) -> Metric:
    """A metric that an extension derives from its status."""
    family = _family(metric.name, metric.help, [*labels, *metric.labels])
    for values, row in rows:
        for more, value in metric.samples(row):
            if value is not None:
                family.add_metric([*values, *more], value)
    return family


def _policies(report: Report, links: list[tuple[list[str], Report]]) -> Iterator[Metric]:
    # Policies that share an extension share its metrics, which may be declared only once.
    rows: dict[extension.Metric, list[tuple[list[str], Report]]] = {
        metric: [] for policy in POLICIES.values() for metric in policy.link_extension.metrics
    }
    for at, link in links:
        for metric in POLICIES[link["policy"]].link_extension.metrics:
            rows[metric].append((at, link[link["policy"]]))
    for metric, own in rows.items():
        yield _own(metric, ["switch", "port"], own)
    for kind in SWITCH_EXTENSIONS.values():
        items = [([item["switch"]], item) for item in report[kind.status_key]]
        yield from (_own(metric, ["switch"], items) for metric in kind.metrics)


def families(report: Report) -> Iterator[Metric]:
    """From a report with histograms. Each is made when it is asked for."""
    links = [([link["switch"], str(link["port"])], link) for link in report["links"]]
    yield from _health(report)
    yield from _ports(report)
    yield from _links(links)
    yield from _classes(
        [([*at, row["name"]], row) for at, link in links for row in link["classes"].values()]
    )
    yield from _policies(report, links)
