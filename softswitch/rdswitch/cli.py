"""The rdswitch command."""

import os
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, TypeVar

import typer

from rdcommon.errors import UserError, quoted
from rdswitch import settings
from rdswitch.build import build_core, build_program
from rdswitch.compiler import translate
from rdswitch.core import Core
from rdswitch.live import LiveSwitch
from rdswitch.queues import Queues

T = TypeVar("T")

app = typer.Typer(
    help="A software switch for p4c's BMv2 JSON, with P4Runtime and link emulation.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)

StatsOption = Annotated[
    Path | None, typer.Option(help="Keep counts of lost and late frames in this JSON file.")
]
LatencyOption = Annotated[
    float | None,
    typer.Option(
        "--virtual-clock",
        metavar="LATENCY_S",
        min=0,
        max=1,
        help="For the lab's virtual clock: send each frame exactly so many seconds late.",
    ),
]


@app.command()
def run(
    grpc: Annotated[
        str, typer.Option(metavar="HOST:PORT", help="Where to serve; port 0 takes a free one.")
    ] = "127.0.0.1:9559",
    device_id: Annotated[int, typer.Option(min=0, help="The P4Runtime device ID.")] = 1,
    interface: Annotated[
        list[str] | None,
        typer.Option("--interface", "-i", metavar="PORT@IFACE", help="Attach an interface."),
    ] = None,
    ports: Annotated[
        Path | None, typer.Option(help="JSON with the rate, delay and loss of each port.")
    ] = None,
    stats: StatsOption = None,
    latency_s: LatencyOption = None,
    tls_cert: Annotated[Path | None, typer.Option(help="Serve TLS with this PEM chain.")] = None,
    tls_key: Annotated[Path | None, typer.Option(help="The PEM key of --tls-cert.")] = None,
    tls_client_ca: Annotated[
        Path | None, typer.Option(help="Require client certificates signed by this PEM CA.")
    ] = None,
) -> None:
    """Run a switch. It forwards once a controller has pushed a pipeline."""
    # gRPC would print its own version of errors that are reported here.
    os.environ.setdefault("GRPC_VERBOSITY", "NONE")
    # These take most of the start-up time, and the other commands do without them.
    from rdswitch.p4runtime.server import Server
    from rdswitch.p4runtime.service import Service
    from rdswitch.p4runtime.tls import server_credentials

    credentials = server_credentials(tls_cert, tls_key, tls_client_ca)
    names = _parse_interfaces(interface or [])
    emulations = _read(ports, settings.parse_ports) if ports else {}
    if unattached := emulations.keys() - names.keys():
        port = min(unattached)
        raise UserError(f"{ports}: port {port} has no interface; add -i {port}@IFACE")
    core = _new_core()
    ends = {
        port: settings.WireEnd(name, emulations.get(port, settings.Emulation()))
        for port, name in names.items()
    }
    queues = Queues(core, {port: end.emulation for port, end in ends.items()})
    switch = LiveSwitch(core, ends, stats, latency_s)
    with Server(Service(core), queues, grpc, device_id, credentials) as server:
        switch.run(f"ready {server.address}")


@app.command()
def wire(
    wires: Annotated[Path, typer.Option(help="JSON with the pairs of interfaces to join.")],
    stats: StatsOption = None,
    latency_s: LatencyOption = None,
) -> None:
    """Join pairs of interfaces with cables that have a rate, a delay and loss."""
    ends = _read(wires, settings.parse_wires)
    core = _new_core()
    Queues(core, {port: end.emulation for port, end in enumerate(ends)}, wired=True)
    LiveSwitch(core, dict(enumerate(ends)), stats, latency_s).run("ready")


@app.command("compile")
def compile_program(
    program: Annotated[Path, typer.Argument(help="The JSON that p4c-bm2-ss wrote.")],
) -> None:
    """Compile a program into the cache, or say what it uses that this switch lacks."""
    source = _read(program, translate).source
    build_core()
    print(f"ready {build_program(source)}")


def _new_core() -> Core:
    return Core(seed=int.from_bytes(os.urandom(8)))


def _parse_interfaces(options: list[str]) -> dict[int, str]:
    names: dict[int, str] = {}
    for option in options:
        number, _, name = option.partition("@")
        if not name:
            raise UserError(f"-i {quoted(option)}: expected PORT@IFACE, such as 1@eth0")
        port = settings.parse_port(number, f"-i {quoted(option)}")
        if port in names:
            raise UserError(f"-i {quoted(option)}: port {port} is given twice")
        names[port] = name
    return names


def _read(path: Path, parse: Callable[[object], T]) -> T:
    try:
        with path.open("rb") as file:
            return parse(settings.parse_json(file.read(settings.MAX_JSON_BYTES + 1)))
    except OSError as error:
        raise UserError(f"{path}: {error.strerror}") from None
    except UserError as error:
        raise UserError(f"{path}: {error}") from None


def main() -> None:
    try:
        app()
    except UserError as error:
        sys.exit(f"rdswitch: {error}")
