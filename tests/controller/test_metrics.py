"""The metrics port outlasts any client, and the page says what the switch has counted."""

import asyncio
import gzip
import resource
import socket
from contextlib import ExitStack, closing
from pathlib import Path

import pytest
from prometheus_client.parser import text_string_to_metric_families

from rdctl.api import listener, metrics, status
from rdctl.api.exposition import Metric
from rdctl.policies import POLICIES, SWITCH_EXTENSIONS
from tests.controller.policies.traffic import Traffic, outcome
from tests.controller.rig import CONFIG, free_address, scrape
from tests.support.frames import D, R
from tests.support.prometheus import promtool


@pytest.fixture(scope="module")
def served(shared_site):
    address = free_address()
    _, daemon = shared_site.running(CONFIG.replace("off", address))
    resource.prlimit(daemon.process.pid, resource.RLIMIT_NOFILE, (1024, 1024))
    own = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (own[1], own[1]))
    yield daemon, address
    resource.setrlimit(resource.RLIMIT_NOFILE, own)


def connect(address):
    host, port = address.split(":")
    return socket.create_connection((host, int(port)), timeout=30)


def exchange(address, request):
    with connect(address) as client, client.makefile("rb") as stream:
        client.sendall(request)
        return stream.read().split(b"\r\n\r\n", 1)


@pytest.mark.parametrize(
    "sent", [b"", b"GET /metrics HT", b"GET /metrics HTTP/1.1\r\n\r\n", None],
    ids=["silent", "half a request", "never reading", "on the control socket"],
)  # fmt: skip
def test_more_idle_clients_than_descriptors_stop_neither_control_nor_scrapes(served, sent):
    daemon, address = served
    process = Path(f"/proc/{daemon.process.pid}")
    with ExitStack() as stack:
        for number in range(1100):
            if sent is None:
                stack.enter_context(socket.socket(socket.AF_UNIX)).connect(str(daemon.socket))
            else:
                stack.enter_context(connect(address)).sendall(sent)
            if number % 50 == 0:
                # Lets the controller catch up, lest the kernel's backlog make a client wait.
                daemon.ask("hello")
        daemon.tick(2)
        assert daemon.ask("set", k="3")["pending"] == []
        assert scrape(address)["ratedelay_link_k", "2", "s1"] == 3
        assert len([*process.glob("fd/*")]) < 200
        assert len([*process.glob("task/*")]) < 50
    assert (daemon.health()["failures"], "Traceback" in daemon.log) == (0, False)


def test_a_silent_client_is_hung_up_on(monkeypatch):
    monkeypatch.setattr(listener, "TIMEOUT_S", 0.05)

    async def heard():
        serve = listener.Listener(asyncio.sleep, b"\n", 1).serve
        async with await asyncio.start_server(serve, "127.0.0.1", 0) as server:
            reader, writer = await asyncio.open_connection(*server.sockets[0].getsockname())
            with closing(writer):
                return await asyncio.wait_for(reader.read(), 10)

    assert asyncio.run(heard()) == b""


def test_the_page_is_compressed_if_asked_and_other_requests_get_none(served):
    _, address = served
    head, body = exchange(address, b"GET /metrics HTTP/1.1\r\naccept-encoding: gzip\r\n\r\n")
    assert b"Content-Encoding: gzip" in head
    assert b"\nratedelay_config_ok 1.0\n" in gzip.decompress(body)
    assert exchange(address, b"HEAD /metrics HTTP/1.1\r\n\r\n")[1] == b""
    for junk in (b"POST / HTTP/1.1\r\n\r\n", b"\xff\0\r\n\r\n"):
        assert exchange(address, junk)[0].startswith(b"HTTP/1.1 405")


def test_any_label_reads_back_as_it_was():
    value = 'a"b\\n\n{0} %s \N{SNOWMAN}'
    metric = Metric("m", "histogram", "Two\nlines.", ["z", "a"])
    metric.add_histogram([value, "1"], (0.5,), [1, 3], 2.5)
    [family] = text_string_to_metric_families(metric.encode().decode())
    assert [sample.value for sample in family.samples] == [1, 3, 3, 2.5]
    assert family.samples[0].labels == {"z": value, "a": "1", "le": "0.5"}


def loaded(policy):
    """The packets of each class, and the page once they have left."""
    traffic = Traffic(1, policy=policy)
    flows = {"R": traffic.downloads(4, R), "D": traffic.calls(5, D)}
    traffic.finish()
    link = status.link_json("s1", traffic.rig.status, histograms=True)
    report = {"config_ok": True, "switches": [], "links": [link]}
    report |= {kind.status_key: [] for kind in SWITCH_EXTENSIONS.values()}
    return flows, b"".join(family.encode() for family in metrics.families(report)).decode()


def test_the_histogram_counts_each_packets_wait():
    flows, page = loaded("rd")
    [waits] = (f for f in text_string_to_metric_families(page) if f.type == "histogram")
    assert len(waits.samples) == 2 * 16
    for sample in waits.samples:
        waits_s = outcome(flows[sample.labels["class"]]).waits_s
        if sample.name.endswith("_sum"):
            assert sample.value == pytest.approx(sum(waits_s), rel=0.125)
        else:
            # The switch's clock counts whole microseconds.
            edge_s = float(sample.labels.get("le", "inf"))
            least, most = (
                sum(wait_s < edge_s + slack_s for wait_s in waits_s) for slack_s in (-1e-6, 1e-6)
            )
            assert least <= sample.value <= most


@pytest.mark.promtool
@pytest.mark.parametrize("policy", POLICIES)
def test_promtool_finds_no_fault_under_any_policy(policy):
    assert promtool("check", "metrics", text=loaded(policy)[1]) == (0, "")
