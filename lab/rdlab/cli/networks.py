"""The subcommands for a network that stays up, to work in by hand."""

import os
import signal
from pathlib import Path
from typing import Annotated

import typer

from rdcommon import iproute
from rdcommon.errors import UserError, quoted
from rdctl.api import client
from rdlab.cli.options import Target
from rdlab.network import keeper, privileges

LabName = Annotated[
    str | None, typer.Option("--lab", envvar="RDLAB", help="Which lab, if several are up.")
]


def up(
    topology: Annotated[str, typer.Argument(help="A YAML file, or a name from `rdlab list`.")],
    target: Annotated[Target, typer.Option(help="The switch.")] = Target.embedded,
    policy: Annotated[str | None, typer.Option(help="For links that name none.")] = None,
    socket: Annotated[
        Path | None,
        typer.Option(help="Default: rdctl's own, if it is free."),
    ] = None,
) -> None:
    """Start a network and its controller, and return once traffic can flow.

    Example: rdlab up dumbbell; rdlab exec h1 -- ping -c3 10.0.0.3; rdctl show; rdlab down
    """
    from rdlab.topology import load

    network = load(topology)
    network = network.with_policy(policy) if policy else network
    privileges.require()
    lab = keeper.up(network, target.value, socket and socket.absolute())
    hosts = ", ".join(f"{host.name} {host.ip}" for host in network.addresses.values())
    print(f"lab {lab.name} is up on {target.value}: {hosts}")
    rdctl_socket = os.environ.get("RDCTL_SOCKET") or str(client.default_socket())
    if lab.socket != rdctl_socket or len(keeper.standing()) > 1:
        print(f"To address it: export RDLAB={lab.name} RDCTL_SOCKET={lab.socket}")


def execute(
    host: Annotated[str, typer.Argument(help="A host, or a switch for the switches' namespace.")],
    command: Annotated[list[str], typer.Argument(help="Put -- before it.")],
    name: LabName = None,
) -> None:
    """Run a command on a host. Whatever it leaves running ends with the lab.

    Example: rdlab exec h1 -- iperf3 -c 10.0.0.3 -C reno --dscp 45
    """
    privileges.require()
    lab = keeper.choose(keeper.standing(), name)
    if host not in lab.namespaces:
        raise UserError(f"there is no host {quoted(host)}; choose from {', '.join(lab.namespaces)}")
    # Python ignores SIGPIPE, and the command would inherit that.
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    words = iproute.in_namespace(lab.namespaces[host], command)
    os.execvpe(words[0], words, os.environ | {"RDCTL_SOCKET": lab.socket})


def down(name: LabName = None) -> None:
    """Stop the lab that is up, and remove what any dead lab left."""
    privileges.require()
    if labs := keeper.standing():
        keeper.down(lab := keeper.choose(labs, name))
        print(f"lab {lab.name} is down")
    else:
        print("no lab is up")
