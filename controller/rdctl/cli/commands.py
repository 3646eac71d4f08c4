"""The `rdctl` command. `show` and `set` must start fast, so each command imports what it needs."""

import json
import os
import signal
import sys
from pathlib import Path
from typing import Any

import click

from rdcommon import commands
from rdcommon.commands import examples as _examples
from rdcommon.errors import UserError
from rdcommon.quantities import parse_duration, parse_rate
from rdctl.api import client
from rdctl.cli import tables
from rdctl.cli.p4 import p4


def _ask(socket: Path | None, command: str, **arguments: str | None) -> dict[str, Any]:
    return client.request(client.find_socket(socket), {"command": command, **arguments})


def _json(report: dict[str, Any]) -> str:
    return json.dumps(report, indent=2 if sys.stdout.isatty() else None)


def _complete_scope(context: click.Context, _: click.Parameter, incomplete: str) -> list[str]:
    try:
        report = _ask(context.params.get("socket"), "show")
    except UserError:
        return []
    names = [switch["name"] for switch in report["switches"]]
    names += [f"{link['switch']}:{link['port']}" for link in report["links"]]
    return [name for name in names if name.startswith(incomplete)]


def _complete_share_by(_: click.Context, option: click.Parameter, incomplete: str) -> list[str]:
    return [name for name in str(option.metavar).split("|") if name.startswith(incomplete)]


_PATH = click.Path(readable=False, path_type=Path)
_config = click.argument("config", type=_PATH)
_switch = click.argument("switch", required=False)
_scope = click.argument(
    "scope", metavar="[SWITCH[:PORT]]", required=False, shell_complete=_complete_scope
)
_socket = click.option(
    "--socket",
    type=_PATH,
    help="The control socket. Default: $RDCTL_SOCKET, or for root /run/ratedelay/control.sock.",
)


@click.group(
    cls=commands.Group,
    epilog=_examples("rdctl run ratedelay.yaml", "rdctl top", "rdctl set -k 3 -d 5ms"),
    context_settings=commands.CONTEXT_SETTINGS,
)
def app() -> None:
    """Control Rate-Delay services on P4 switches."""
    # gRPC's own log repeats, at every retry, what our errors already say.
    os.environ.setdefault("GRPC_VERBOSITY", "NONE")


@app.command(epilog=_examples("rdctl run ratedelay.yaml", "rdctl run --replace-pipeline new.yaml"))
@_config
@_socket
@click.option("--replace-pipeline", is_flag=True, help="Wipe a different program on a switch.")
@click.option("--verbose", "-v", is_flag=True, help="Also log each period's writes.")
def run(config: Path, socket: Path | None, replace_pipeline: bool, verbose: bool) -> None:
    """Run the controller. SIGHUP reloads the config."""
    # Until the daemon handles it, a reload must not end the process.
    signal.signal(signal.SIGHUP, signal.SIG_IGN)
    from rdctl.daemon import process

    process.run(config, socket, replace_pipeline=replace_pipeline, verbose=verbose)


@app.command(
    epilog=_examples(
        "rdctl check ratedelay.yaml",
        "rdctl check --connect ratedelay.yaml",
        "rdctl check --flows 200+20 --flows 8+0 ratedelay.yaml",
    )
)
@_config
@click.option("--connect", is_flag=True, help="Also list what each switch lacks. Changes nothing.")
@click.option(
    "--flows",
    multiple=True,
    default=("1+1", "4+4", "50+50"),
    metavar="R+D",
    help="Print the shares of so many greedy R and D flows. It may be repeated.",
)
def check(config: Path, connect: bool, flows: tuple[str, ...]) -> None:
    """Check a config, and print the settings, buffer and shares that each link gets."""
    import asyncio

    from rdcommon import yamlfile
    from rdctl.cli import check, forecast
    from rdctl.config import loading

    mixes = [forecast.parse_mix(text) for text in flows]
    prepared = loading.prepare(yamlfile.read(config))
    print(tables.render_plans(prepared.config.plans))
    findings = asyncio.run(check.examine(prepared)) if connect else {}
    buffers = {name: found.buffers_bytes for name, found in findings.items()}
    print(forecast.render(prepared, buffers, mixes))
    for name, line in check.forwarding_gaps(prepared):
        print(f"{name}: warning: {line}")
    for name, found in findings.items():
        for line in found.problems or [f"ready; the pipeline {found.pipeline}"]:
            print(f"{name}: {line}")
        for line in found.warnings:
            print(f"{name}: warning: {line}")
    if unready := [name for name, found in findings.items() if found.problems]:
        raise UserError(f"not ready: {', '.join(unready)}")
    print("The config is valid.")


@app.command(
    "set",
    epilog=_examples(
        "rdctl set -k 3",
        "rdctl set -d 5ms s1",
        "rdctl set -k 4 -d 500us s1:3",
        "rdctl set --share-by source s1:3",
        "rdctl set --rate 17.5Mbit s1:3",
    ),
)
@_scope
@click.option("-k", metavar="RATIO", help="A greedy R flow's rate over a greedy D flow's.")
@click.option("-d", metavar="DURATION", help="The longest wait in class D.")
@click.option(
    "--share-by",
    metavar="flow|source|destination",
    shell_complete=_complete_share_by,
    help="What gets a share under policy rd: each flow, or each host by its address.",
)
@click.option(
    "--rate",
    metavar="RATE|config",
    help="One link's rate for now, without storing it. 'config' returns to the file's.",
)
@_socket
def set_(socket: Path | None, **arguments: str | None) -> None:
    """Change k, d or share_by now and in the config file, or a link's rate for now.

    With no name, it changes every link whose policy uses them.
    """
    print(tables.render_set(_ask(socket, "set", **arguments)))


@app.command(epilog=_examples("rdctl show", "rdctl show s1:3", "rdctl show --json | jq .links"))
@_scope
@click.option("--json", "as_json", is_flag=True, help="Print JSON.")
@_socket
def show(scope: str | None, as_json: bool, socket: Path | None) -> None:
    """Print each link's flows, shares, rates, waits and drops."""
    report = _ask(socket, "show", scope=scope)
    print(_json(report) if as_json else tables.render(report))


@app.command(epilog=_examples("rdctl top", "rdctl top --interval 400ms s1"))
@_scope
@click.option("--interval", "-n", default="1s", metavar="DURATION", help="Time between updates.")
@_socket
def top(scope: str | None, interval: str, socket: Path | None) -> None:
    """Watch the links live, the busiest first."""
    from rdctl.cli.top import watch

    watch(lambda: _ask(socket, "show", scope=scope), parse_duration(interval))


@app.command(
    epilog=_examples(
        "rdctl flows s1:3",
        "rdctl flows --host 192.0.2.7 --for 10s s1:3",
        "rdctl flows --json s1:3 | jq .sources",
    )
)
@_scope
@click.option("--for", "duration", default="2s", metavar="DURATION", help="How long to count.")
@click.option("--host", metavar="ADDRESS", help="List only the flows of this address or prefix.")
@click.option(
    "--limit", type=click.IntRange(1), default=10, metavar="ROWS", help="The most rows in a table."
)
@click.option("--json", "as_json", is_flag=True, help="Print JSON, with every counted flow.")
@_socket
def flows(limit: int, as_json: bool, socket: Path | None, **arguments: str | None) -> None:
    """Print one link's heaviest and most-dropped flows, and why they lose packets."""
    from rdctl.cli.flows import fetch, render

    report = fetch(lambda **more: _ask(socket, "flows", **arguments, **more))
    print(_json(report) if as_json else render(report, limit))


@app.command(epilog=_examples("rdctl schema > config.schema.json"))
def schema() -> None:
    """Print the config's JSON Schema, for editors."""
    from rdctl.config.schema import json_schema

    print(json.dumps(json_schema(), indent=2))


app.add_command(commands.completion("rdctl"))
app.add_command(p4)


@app.group()
def bmv2() -> None:
    """Set up queues for a BMv2 that you start yourself."""


@bmv2.command(
    epilog=_examples("simple_switch_grpc --no-p4 -i 1@veth1 $(rdctl bmv2 up ratedelay.yaml s1) ...")
)
@_config
@_switch
def up(config: Path, switch: str | None) -> None:
    """Make the queue loops, and print the -i arguments that BMv2 needs for them."""
    from rdctl.cli.bmv2 import make_loops

    arguments = make_loops(config, switch)
    for name, words in arguments.items():
        print(words if len(arguments) == 1 else f"{name}: {words}")


@bmv2.command(epilog=_examples("rdctl bmv2 down ratedelay.yaml"))
@_config
@_switch
def down(config: Path, switch: str | None) -> None:
    """Remove the queue loops."""
    from rdctl.cli.bmv2 import remove_loops

    remove_loops(config, switch)


@app.group()
def tofino() -> None:
    """Test a Tofino before you rely on it."""


@tofino.command(
    epilog=_examples(
        "rdctl tofino selftest ratedelay.yaml s1:144",
        "rdctl tofino selftest --traffic-from 152 --rate 100Mbit ratedelay.yaml s1:144",
    )
)
@_config
@click.argument("spare", metavar="SWITCH:PORT")
@click.option(
    "--traffic-from",
    type=int,
    metavar="PORT",
    help="Use your own traffic, which arrives on this port. Default: the packet generator's.",
)
@click.option("--rate", metavar="RATE", help="What to shape the port to. Default: 1Gbit at most.")
def selftest(config: Path, spare: str, traffic_from: int | None, rate: str | None) -> None:
    """Measure counters, weights and the delay bound on a spare port, and print a report.

    It takes half a minute, during which the switch's links do without RD, and then restores what
    it changed. Stop the controller first.
    """
    from rdctl.cli.tofino import run_selftest

    run_selftest(config, spare, traffic_from, parse_rate(rate) if rate else None)


def main() -> None:
    app(prog_name="rdctl")
