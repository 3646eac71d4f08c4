"""Prometheus metrics: what `rdctl show` reports, in base units."""

import logging
import time
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple, get_args
from wsgiref.simple_server import WSGIServer

from prometheus_client import CollectorRegistry, ProcessCollector, start_http_server
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from rdctl.api.status import State
from rdctl.policies import POLICIES, SWITCH_EXTENSIONS, extension

log = logging.getLogger("rdctl")

Report = dict[str, Any]


class _Field(NamedTuple):
    """One key of the report as a metric. It is a counter if its name ends in _total."""

    key: str
    name: str
    help: str
    scale: float = 1


_SWITCH = (
    _Field("failures", "switch_failures_total", "Times that control of the switch was lost."),
    _Field("pipeline_pushes", "pipeline_pushes_total", "Times that the pipeline was loaded."),
    _Field("ticks", "loop_ticks_total", "Runs of the control loop; two make a period."),
    _Field("tick_seconds", "loop_tick_seconds_total", "Time in ticks, waiting included."),
    _Field("missed_periods", "loop_missed_periods_total", "Periods in which a tick was late."),
)
_LINK = (
    _Field("k", "link_k", "The intended rate of a greedy R flow over a greedy D flow's."),
    _Field("ratio", "link_ratio", "The measured rate of a greedy R flow over a greedy D flow's."),
    _Field("d_ms", "link_d_seconds", "The bound on a class D packet's wait.", 1e-3),
    _Field("rate_bps", "link_rate_bits_per_second", "The link's rate."),
)
_CLASS = (
    _Field("flows", "flows", "Active flows."),
    _Field("greedy_flows", "greedy_flows", "Flows that take all the rate they can get."),
    _Field("service_rate_bps", "service_rate_bits_per_second", "The rate given to the class."),
    _Field("share_bps", "share_bits_per_second", "The rate that one greedy flow or host is due."),
    _Field("rate_bps", "rate_bits_per_second", "The rate at which the class was forwarded."),
    _Field("limit_bytes", "buffer_bytes", "The limit of the class's queue."),
    _Field("packets", "packets_total", "Packets forwarded."),
    _Field("bytes", "bytes_total", "Bytes forwarded."),
    _Field("marks", "marks_total", "Packets marked Congestion Experienced."),
)
_PAUSE_FACTOR = 3
_QUANTILES = {"p50": "0.5", "p99": "0.99", "max": "1"}


def _family(name: str, text: str, labels: list[str]) -> CounterMetricFamily | GaugeMetricFamily:
    kind = CounterMetricFamily if name.endswith("_total") else GaugeMetricFamily
    return kind(f"ratedelay_{name}", text, labels=labels)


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


def _links(links: list[tuple[list[str], Report]]) -> Iterator[Metric]:
    info = _family("link_info", "The link's policy.", ["switch", "port", "policy"])
    for values, link in links:
        info.add_metric([*values, link["policy"]], 1)
    yield info
    yield from _fields(_LINK, ["switch", "port"], links)


def _classes(classes: list[tuple[list[str], Report]]) -> Iterator[Metric]:
    labels = ["switch", "port", "class"]
    drops = _family("drops_total", "Packets dropped.", [*labels, "cause"])
    waits = _family("wait_seconds", "Recent waits of forwarded packets.", [*labels, "quantile"])
    for values, row in classes:
        for cause, count in row["drops"].items():
            drops.add_metric([*values, cause], count)
        for key, wait_ms in (row["wait_ms"] or {}).items():
            waits.add_metric([*values, _QUANTILES[key]], wait_ms / 1e3)
    yield from (drops, waits)
    yield from _fields(_CLASS, labels, classes)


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


class _ReportCollector(Collector):
    def __init__(self, source: Callable[[], Report]) -> None:
        self._source = source

    def collect(self) -> Iterator[Metric]:
        for family in self._families(self._source()):
            began = time.thread_time()
            yield family
            # The caller has encoded the family meanwhile, and kept the loops from the interpreter.
            time.sleep(_PAUSE_FACTOR * (time.thread_time() - began))

    def _families(self, report: Report) -> Iterator[Metric]:
        links = [([link["switch"], str(link["port"])], link) for link in report["links"]]
        yield from _health(report)
        yield from _links(links)
        yield from _classes(
            [([*at, row["name"]], row) for at, link in links for row in link["classes"].values()]
        )
        yield from _policies(report, links)


class MetricsServer:
    """Serves from threads of its own, which call `source` for each scrape."""

    def __init__(self, address: str, source: Callable[[], Report]) -> None:
        self._address = address
        self._registry = CollectorRegistry()
        self._registry.register(_ReportCollector(source))
        ProcessCollector(registry=self._registry)
        self._server: WSGIServer | None = None
        self._warned = False

    def claim(self) -> None:
        """Start serving if the port is free. A standby gets it when the primary has gone."""
        if self._server or self._address == "off":
            return
        host, _, port = self._address.rpartition(":")
        try:
            self._server, _ = start_http_server(int(port), host.strip("[]"), self._registry)
        except (OSError, UnicodeError) as error:
            if not self._warned:
                log.warning("no metrics until %s can be listened on: %s", self._address, error)
            self._warned = True
        else:
            log.info("serving metrics on http://%s:%d/metrics", host, self._server.server_port)
