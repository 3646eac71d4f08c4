"""The rdswitch command.

gRPC, pydantic and the compiler take most of the start-up time, so each command imports only those
that it needs.
"""

import logging
import os
from collections.abc import Callable
from pathlib import Path

import click

from rdcommon.commands import CONTEXT_SETTINGS, Group
from rdcommon.errors import UserError, quoted
from rdswitch.build import build_core, build_program
from rdswitch.core import Core
from rdswitch.live import LiveSwitch
from rdswitch.strictjson import MAX_JSON_BYTES, parse_json

_PATH = click.Path(path_type=Path)
_stats = click.option(
    "--stats", type=_PATH, help="Keep counts of lost and late frames in this JSON file."
)
_latency = click.option(
    "--virtual-clock",
    "latency_s",
    type=click.FloatRange(0, 1),
    metavar="LATENCY_S",
    help="For the lab's virtual clock: send each frame exactly so many seconds late.",
)


@click.group(cls=Group, context_settings=CONTEXT_SETTINGS)
def app() -> None:
    """A software switch for p4c's BMv2 JSON, with P4Runtime and link emulation."""


@app.command()
@click.option(
    "--grpc",
    default="127.0.0.1:9559",
    metavar="HOST:PORT",
    help="Where to serve; port 0 takes a free one.",
)
@click.option("--device-id", type=click.IntRange(min=0), default=1, help="The P4Runtime device ID.")
@click.option(
    "--interface",
    "-i",
    "interfaces",
    multiple=True,
    metavar="PORT@IFACE",
    help="Attach an interface, now or whenever it appears.",
)
@click.option("--up", "bring_up", is_flag=True, help="Bring each interface up when it appears.")
@click.option("--ports", type=_PATH, help="JSON with the rate, delay and loss of each port.")
@_stats
@_latency
@click.option("--tls-cert", type=_PATH, help="Serve TLS with this PEM chain.")
@click.option("--tls-key", type=_PATH, help="The PEM key of --tls-cert.")
@click.option(
    "--tls-client-ca", type=_PATH, help="Require client certificates signed by this PEM CA."
)
def run(
    grpc: str,
    device_id: int,
    interfaces: tuple[str, ...],
    bring_up: bool,
    ports: Path | None,
    stats: Path | None,
    latency_s: float | None,
    tls_cert: Path | None,
    tls_key: Path | None,
    tls_client_ca: Path | None,
) -> None:
    """Run a switch. It forwards once a controller has pushed a pipeline."""
    # gRPC would print its own version of errors that are reported here.
    os.environ.setdefault("GRPC_VERBOSITY", "NONE")
    from rdswitch import settings
    from rdswitch.p4runtime.server import Server
    from rdswitch.p4runtime.service import Service
    from rdswitch.p4runtime.tls import server_credentials
    from rdswitch.queues import Queues

    credentials = server_credentials(tls_cert, tls_key, tls_client_ca)
    names = _parse_interfaces(interfaces)
    emulations = _read(ports, settings.parse_ports) if ports else {}
    if unattached := emulations.keys() - names.keys():
        port = min(unattached)
        raise UserError(f"{ports}: port {port} has no interface; add -i {port}@IFACE")
    core = _new_core()
    ends = {
        port: settings.WireEnd.model_construct(interface=name, **dict(emulations.get(port, {})))
        for port, name in names.items()
    }
    switch = LiveSwitch(core, ends, stats, latency_s, bring_up=bring_up)
    queues = Queues(core, ends, switch.port_status)
    with Server(Service(core), queues, grpc, device_id, credentials) as server:
        switch.run(f"ready {server.address}")


@app.command(short_help="Join pairs of interfaces with emulated cables.")
@click.option(
    "--wires", type=_PATH, required=True, help="JSON with the pairs of interfaces to join."
)
@_stats
@_latency
def wire(wires: Path, stats: Path | None, latency_s: float | None) -> None:
    """Join pairs of interfaces with cables that have a rate, a delay and loss."""
    from rdswitch import settings
    from rdswitch.queues import Queues

    ends = dict(enumerate(_read(wires, settings.parse_wires)))
    core = _new_core()
    Queues(core, ends, wired=True)
    LiveSwitch(core, ends, stats, latency_s).run("ready")


@app.command("compile", short_help="Compile a program into the cache.")
@click.argument("program", type=_PATH)
def compile_program(program: Path) -> None:
    """Compile a program into the cache, or say what it uses that this switch lacks.

    PROGRAM is the JSON that p4c-bm2-ss wrote.
    """
    from rdswitch.compiler import translate

    source = _read(program, translate).source
    build_core()
    print(f"ready {build_program(source)}")


def _new_core() -> Core:
    return Core(seed=int.from_bytes(os.urandom(8)))


def _parse_interfaces(options: tuple[str, ...]) -> dict[int, str]:
    from rdswitch.settings import parse_port

    names: dict[int, str] = {}
    for option in options:
        number, _, name = option.partition("@")
        if not name:
            raise UserError(f"-i {quoted(option)}: expected PORT@IFACE, such as 1@eth0")
        try:
            port = parse_port(number)
        except ValueError as error:
            raise UserError(f"-i {quoted(option)}: {error}") from None
        if port in names:
            raise UserError(f"-i {quoted(option)}: port {port} is given twice")
        names[port] = name
    return names


def _read[T](path: Path, parse: Callable[[object], T]) -> T:
    try:
        with path.open("rb") as file:
            return parse(parse_json(file.read(MAX_JSON_BYTES + 1)))
    except OSError as error:
        raise UserError(f"{path}: {error.strerror}") from None
    except UserError as error:
        raise UserError(f"{path}: {error}") from None


def main() -> None:
    logging.basicConfig(format="rdswitch: %(message)s", level=logging.INFO)
    app(prog_name="rdswitch")
