"""The subcommands for a network that stays up, to work in by hand."""

import os
import signal
from pathlib import Path
from typing import TYPE_CHECKING

import click

from rdcommon import iproute
from rdcommon.commands import examples
from rdcommon.errors import UserError, quoted
from rdctl.api import client
from rdlab.cli.options import PATH, TARGET
from rdlab.network import keeper, privileges

if TYPE_CHECKING:
    from rdlab.network.cabling import Target

_lab_name = click.option(
    "--lab", "name", envvar="RDLAB", show_envvar=True, help="Which lab, if several are up."
)


@click.command(
    epilog=examples(
        "rdlab up dumbbell", "rdlab exec h1 -- ping -c3 10.0.0.3", "rdctl show", "rdlab down"
    )
)
@click.argument("topology")
@click.option("--target", type=TARGET, default="embedded", help="The switch to run on.")
@click.option("--policy", help="The policy of the links that name none.")
@click.option(
    "--socket", type=PATH, help="The control socket. Default: rdctl's own, if it is free."
)
def up(topology: str, target: Target, policy: str | None, socket: Path | None) -> None:
    """Start a network and its controller, and return once traffic can flow.

    TOPOLOGY is a YAML file, or a name from `rdlab list`.
    """
    from rdlab.topology import load

    network = load(topology)
    network = network.with_policy(policy) if policy else network
    privileges.require()
    lab = keeper.up(network, target, socket and socket.absolute())
    hosts = ", ".join(f"{host.name} {host.ip}" for host in network.addresses.values())
    print(f"lab {lab.name} is up on {target}: {hosts}")
    rdctl_socket = os.environ.get("RDCTL_SOCKET") or str(client.default_socket())
    if lab.socket != rdctl_socket or len(keeper.running_labs()) > 1:
        print(f"To address it: export RDLAB={lab.name} RDCTL_SOCKET={lab.socket}")


@click.command(
    "exec",
    context_settings={"ignore_unknown_options": True},
    epilog=examples("rdlab exec h1 -- iperf3 -c 10.0.0.3 -C reno --dscp 45"),
)
@click.argument("host")
@click.argument("command", nargs=-1, required=True)
@_lab_name
def execute(host: str, command: tuple[str, ...], name: str | None) -> None:
    """Run a command on a host. Whatever it leaves running ends with the lab.

    HOST may also be a switch, which selects the switches' namespace. Put -- before COMMAND.
    """
    privileges.require()
    lab = keeper.choose(keeper.running_labs(), name)
    if host not in lab.namespaces:
        raise UserError(f"there is no host {quoted(host)}; choose from {', '.join(lab.namespaces)}")
    # Python ignores SIGPIPE, and the command would inherit that.
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    words = iproute.in_namespace(lab.namespaces[host], command)
    os.execvpe(words[0], words, os.environ | {"RDCTL_SOCKET": lab.socket})


@click.command()
@_lab_name
def down(name: str | None) -> None:
    """Stop the lab that is up, and remove what any dead lab left."""
    privileges.require()
    if labs := keeper.running_labs():
        keeper.down(lab := keeper.choose(labs, name))
        print(f"lab {lab.name} is down")
    else:
        print("no lab is up")
