"""`rdhost mcp send` and `rdhost mcp recv`."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import partial

import click

from rdcommon.errors import UserError, quoted
from rdhost.mcp.flow import GIVE_UP_S
from rdhost.mcp.modes import MIN_BPS
from rdhost.mcp.receiver import Receiver
from rdhost.mcp.sender import Sender
from rdhost.parameters import KINDS, Kind
from rdhost.traffic.events import Events
from rdhost.traffic.plan import Outcome, Source

PORT = 5210
_DURATION_US = replace(
    KINDS["time"], expected="a time from 1ms to 86400s, such as 30s", least=1000, most=86400 * 10**6
)
_RATE_BPS = replace(
    KINDS["rate"], expected="a rate from 10kbit, such as 5Mbit", least=int(MIN_BPS), words={}
)


@click.group("mcp")
def app() -> None:
    """Send and receive MCP traffic."""


def _parse(option: str, kind: Kind, written: str) -> int:
    try:
        return kind.parse(written)
    except UserError as error:
        raise UserError(f"{option}: {error}") from None


@contextmanager
def _opening(action: str, address: str, port: int, fix: str) -> Iterator[None]:
    try:
        yield
    except (OSError, UnicodeError) as error:
        cause = getattr(error, "strerror", None) or "not a host name"
        raise UserError(f"cannot {action} {quoted(address)}, port {port}: {cause}; {fix}") from None


def _run(events: Events, duration_s: float, each_second: Callable[[], None]) -> None:
    def tick(second: int) -> None:
        each_second()
        events.at(second + 1, partial(tick, second + 1))

    events.at(1, partial(tick, 1))
    with suppress(KeyboardInterrupt):
        events.run(time.time(), duration_s)


def _unanswered(sender: Sender, address: str, port: int) -> UserError:
    cause = f" ({sender.error.strerror})" if sender.error else ""
    return UserError(
        f"no answer from {quoted(address)}, port {port}{cause}; "
        "check that `rdhost mcp recv --listen ADDRESS` runs there, and that --packet fits the MTU"
    )


@app.command()
@click.argument("address", metavar="HOST")
@click.option("--port", type=click.IntRange(1, 65535), default=PORT)
@click.option("--duration", default="10s", metavar="TIME", help="Stop after this.")
@click.option("--max-rate", metavar="RATE", help="Never send faster, such as 5Mbit.")
@click.option(
    "--packet", type=click.IntRange(64, 9000), default=1000, help="Bytes of an IP packet."
)
def send(address: str, port: int, duration: str, max_rate: str | None, packet: int) -> None:
    """Send one greedy flow, and print its mode and rate each second.

    HOST is where the receiver runs.
    """
    duration_s = _parse("--duration", _DURATION_US, duration) / 1e6
    max_bps = None if max_rate is None else _parse("--max-rate", _RATE_BPS, max_rate)
    events = Events()
    with _opening("send to", address, port, "check the address, and give a port with --port"):
        sender = Sender(Source(address, port, 0, packet, 0, duration_s), events, Outcome(), max_bps)
    flow = sender.flow

    def report() -> None:
        if flow.silence_s(events.now()) > GIVE_UP_S:
            raise _unanswered(sender, address, port)
        load = "-" if flow.load is None else flow.load.name.lower()
        rtt = "-" if flow.rtt_s is None else f"{flow.rtt_s * 1e3:.1f}ms"
        print(
            f"{events.now():5.0f}s  {flow.state.mode.name.lower():10} "
            f"{flow.state.rate_bps / 1e6:8.2f}Mbit  load {load:6}  rtt {rtt:8} lost {flow.lost}",
            flush=True,
        )

    _run(events, duration_s, report)
    if not flow.acknowledged or flow.silence_s(events.now()) > GIVE_UP_S:
        raise _unanswered(sender, address, port)
    print(f"sent {flow.sent} packets: {flow.acknowledged} acknowledged, {flow.lost} lost")
    if flow.load is None:
        print("no link on the path runs the mcp policy, so the rate rose only slowly")


@app.command()
@click.option(
    "--listen", default="127.0.0.1", metavar="ADDRESS", help="0.0.0.0 or :: for every address."
)
@click.option("--port", type=click.IntRange(0, 65535), default=PORT, help="0 takes a free one.")
@click.option("--duration", metavar="TIME", help="Stop after this. Default: at Ctrl-C.")
def recv(listen: str, port: int, duration: str | None) -> None:
    """Acknowledge the packets of any number of senders."""
    duration_s = (
        float("inf") if duration is None else _parse("--duration", _DURATION_US, duration) / 1e6
    )
    events = Events()
    with _opening("listen on", listen, port, "choose another --listen or --port"):
        receiver = Receiver(listen, port, 0, events)
    print("listening on {}, port {}".format(*receiver.socket.getsockname()), flush=True)
    reported = 0

    def report() -> None:
        nonlocal reported
        if receiver.packets > reported:
            print(f"{events.now():5.0f}s  {receiver.packets - reported} packets", flush=True)
        reported = receiver.packets

    _run(events, duration_s, report)
    print(f"acknowledged {receiver.packets} packets, ignored {receiver.ignored} that were not MCP")
