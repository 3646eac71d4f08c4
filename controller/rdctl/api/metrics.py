"""Prometheus metrics: the figures of `rdctl show`, in base units."""

import logging
import time
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple, get_args
from wsgiref.simple_server import WSGIServer

from prometheus_client import CollectorRegistry, ProcessCollector, start_http_server
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from rdctl.daemon.health import State

log = logging.getLogger("rdctl")

Report = dict[str, Any]


class _Figure(NamedTuple):
    """One key of the report as a metric. It is a counter if its name ends in _total."""

    key: str
    name: str
    help: str
    scale: float = 1


_SWITCH = (
    _Figure("failures", "switch_failures_total", "Times that control of the switch was lost."),
    _Figure("pipeline_pushes", "pipeline_pushes_total", "Times that the pipeline was loaded."),
    _Figure("ticks", "loop_ticks_total", "Runs of the control loop; two make a period."),
    _Figure("tick_seconds", "loop_tick_seconds_total", "Time in ticks, waiting included."),
    _Figure("missed_periods", "loop_missed_periods_total", "Periods in which a tick was late."),
)
_LINK = (
    _Figure("k", "link_k", "The intended rate of a greedy R flow over a greedy D flow's."),
    _Figure("ratio", "link_ratio", "The measured rate of a greedy R flow over a greedy D flow's."),
    _Figure("d_ms", "link_d_seconds", "The bound on a class D packet's wait.", 1e-3),
    _Figure("rate_bps", "link_rate_bits_per_second", "The link's rate."),
)
_CLASS = (
    _Figure("flows", "flows", "Active flows."),
    _Figure("greedy_flows", "greedy_flows", "Flows that take all the rate they can get."),
    _Figure("service_rate_bps", "service_rate_bits_per_second", "The rate given to the class."),
    _Figure("rate_bps", "rate_bits_per_second", "The rate at which the class was forwarded."),
    _Figure("limit_bytes", "buffer_bytes", "The limit of the class's queue."),
    _Figure("packets", "packets_total", "Packets forwarded."),
    _Figure("bytes", "bytes_total", "Bytes forwarded."),
    _Figure("marks", "marks_total", "Packets marked Congestion Experienced."),
)
_MCP = (_Figure("code", "mcp_code", "The code of an MCP link's recent utilisation, 0 to 3."),)
_PROFILE = (_Figure("rate_bps", "profile_rate_bits_per_second", "A service profile's rate."),)
_TAGGED = (
    _Figure("packets", "profile_packets_total", "Packets that a service profile tagged."),
    _Figure("bytes", "profile_bytes_total", "Bytes that a service profile tagged."),
)
_PAUSE_FACTOR = 3
_QUANTILES = {"p50": "0.5", "p99": "0.99", "max": "1"}


def _family(name: str, text: str, labels: list[str]) -> CounterMetricFamily | GaugeMetricFamily:
    kind = CounterMetricFamily if name.endswith("_total") else GaugeMetricFamily
    return kind(f"ratedelay_{name}", text, labels=labels)


def _figures(
    figures: tuple[_Figure, ...], labels: list[str], rows: list[tuple[list[str], Report]]
) -> Iterator[Metric]:
    for figure in figures:
        family = _family(figure.name, figure.help, labels)
        for values, row in rows:
            if row[figure.key] is not None:
                family.add_metric(values, row[figure.key] * figure.scale)
        yield family


def _health(report: Report) -> Iterator[Metric]:
    config_ok = _family("config_ok", "0 if the last reload was refused.", [])
    config_ok.add_metric([], report["config_ok"])
    states = _family("switch_state", "1 for the state that the switch is in.", ["switch", "state"])
    for switch in report["switches"]:
        for state in get_args(State):
            states.add_metric([switch["name"], state], switch["state"] == state)
    yield from (config_ok, states)
    yield from _figures(_SWITCH, ["switch"], [([s["name"]], s) for s in report["switches"]])


def _links(links: list[tuple[list[str], Report]]) -> Iterator[Metric]:
    info = _family("link_info", "The link's policy.", ["switch", "port", "policy"])
    for values, link in links:
        info.add_metric([*values, link["policy"]], 1)
    yield info
    yield from _figures(_LINK, ["switch", "port"], links)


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
    yield from _figures(_CLASS, labels, classes)


def _codes(links: list[tuple[list[str], Report]]) -> Iterator[Metric]:
    periods = _family(
        "mcp_periods_total", "MCP periods that had each code.", ["switch", "port", "code"]
    )
    for values, row in links:
        for code, count in enumerate(row["periods"]):
            periods.add_metric([*values, str(code)], count)
    yield periods
    yield from _figures(_MCP, ["switch", "port"], links)


def _profiles(profiles: list[Report]) -> Iterator[Metric]:
    rows = [([profile["switch"], profile["name"]], profile) for profile in profiles]
    tagged = [([*at, tag.upper()], row[tag]) for at, row in rows for tag in ("in", "out")]
    yield from _figures(_PROFILE, ["switch", "profile"], rows)
    yield from _figures(_TAGGED, ["switch", "profile", "tag"], tagged)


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
        yield from _codes([(at, link["mcp"]) for at, link in links if "mcp" in link])
        yield from _profiles(report["profiles"])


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
