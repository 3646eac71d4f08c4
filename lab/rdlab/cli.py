"""The rdlab command. Each subcommand imports what it needs, so that `exec` starts quickly."""

import os
import signal
import sys
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from rdctl import control
from rdctl.errors import UserError
from rdhost.errors import HostError
from rdlab.network import keeper, netns, privileges

if TYPE_CHECKING:
    from rdlab.results import Json

EXIT_INVALID = 3

app = typer.Typer(
    help="Runs Rate-Delay networks and experiments on network namespaces, with real Linux TCP.",
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)


class Target(StrEnum):
    embedded = "embedded"
    bmv2 = "bmv2"


Experiment = Annotated[str, typer.Argument(help="A YAML file, or a name from `rdlab list`.")]
LabName = Annotated[
    str | None, typer.Option("--lab", envvar="RDLAB", help="Which lab, if several are up.")
]


def _assignments(texts: list[str]) -> dict[str, Any]:
    from rdctl import yamltree

    values = {}
    for text in texts:
        key, equals, value = text.partition("=")
        try:
            values[key.strip()] = yamltree.parse(value).data
        except yamltree.YamlError as error:
            raise UserError(f"--set {text}: {error}") from None
        if not equals or values[key.strip()] is None:
            raise UserError(f"--set {text}: write KEY=VALUE, such as k=4 or voice.count=50")
    return values


@app.command()
def run(
    experiment: Experiment,
    target: Annotated[Target | None, typer.Option(help="The switch.")] = None,
    policy: Annotated[list[str] | None, typer.Option(help="Repeat it to compare.")] = None,
    out: Annotated[Path | None, typer.Option(help="Default: out/NAME.")] = None,
    case: Annotated[list[str] | None, typer.Option(help="Only these; * and ? are wild.")] = None,
    seeds: Annotated[int | None, typer.Option(metavar="N", help="Seeds 1 to N.")] = None,
    seed: Annotated[list[int] | None, typer.Option(help="Only these seeds.")] = None,
    duration: Annotated[str | None, typer.Option(help="Of each run, such as 20s.")] = None,
    warmup: Annotated[str | None, typer.Option(help="Left out of the figures.")] = None,
    assignments: Annotated[
        list[str] | None,
        typer.Option("--set", metavar="KEY=VALUE", help="Such as k=4 or voice.count=50."),
    ] = None,
    limit: Annotated[
        int | None, typer.Option(min=0, metavar="N", help="Stop after N runs; resume later.")
    ] = None,
    fresh: Annotated[bool, typer.Option("--fresh", help="Do not resume.")] = False,
    redo_invalid: Annotated[
        bool, typer.Option("--redo-invalid", help="Do not repeat the valid runs that --out holds.")
    ] = False,
    report: Annotated[bool, typer.Option(help="Write report.html.")] = True,
) -> None:
    """Run an experiment, print its results, and write results.json and report.html.

    Example: rdlab run demo --policy rd --policy droptail --seeds 3
    """
    from rich.console import Console

    from rdlab import results
    from rdlab.campaign import Campaign
    from rdlab.experiment import expand

    chosen = {"target": target and target.value, "policies": policy, "seeds": seed or seeds}
    chosen |= {"duration": duration, "warmup": warmup}
    overrides = _assignments(assignments or []) | {k: v for k, v in chosen.items() if v is not None}
    name, description, cases = expand.load(experiment, case or (), overrides)
    out = out or Path("out", name)
    campaign = Campaign(
        cases, out, Console(stderr=True, markup=False, highlight=False, soft_wrap=True)
    )
    with campaign.locked():
        try:
            campaign.recall(fresh, redo_invalid)
            campaign.work(limit)
            document = results.assemble(name, description, cases, campaign.runs, len(campaign.jobs))
            campaign.publish(document)
            _present(document, out, report)
        except BaseException as error:
            # pydantic wraps whatever is raised in a serialiser, a Ctrl-C too.
            if not any(isinstance(own, KeyboardInterrupt) for own in (error, error.__cause__)):
                raise
            print("rdlab: interrupted; the same command resumes", file=sys.stderr)
            raise KeyboardInterrupt from None
        campaign.finish()
    if any(run["faults"] for run in document["runs"]):
        raise typer.Exit(EXIT_INVALID)


def _present(document: "Json", out: Path, with_report: bool) -> None:
    from rdlab import results
    from rdlab.report import terminal

    # The file comes first, because printing fails if the reader of a pipe has gone.
    if with_report:
        from rdlab.report import html

        results.write(out / results.REPORT, html.render(document))
    terminal.show(document)
    if with_report:
        print(f"Report: {out / results.REPORT}")


@app.command("report")
def report_again(out: Annotated[Path, typer.Argument(help="The --out of a run.")]) -> None:
    """Print stored results again, and rewrite their report."""
    from rdlab import results

    path = out / results.RESULTS if out.is_dir() else out
    _present(results.read(path), path.parent, with_report=True)


@app.command()
def check(file: Annotated[str, typer.Argument(help="An experiment or a topology.")]) -> None:
    """Check a file and say what it means, without running anything."""
    from rdlab.describe import describe

    print("\n".join(describe(file)))


@app.command("list")
def list_shipped() -> None:
    """List the shipped topologies and experiments."""
    from rdlab.describe import catalogue

    print("\n".join(catalogue()))


@app.command()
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
    rdctl_socket = os.environ.get("RDCTL_SOCKET") or str(control.default_socket())
    if lab.socket != rdctl_socket or len(keeper.standing()) > 1:
        print(f"To address it: export RDLAB={lab.name} RDCTL_SOCKET={lab.socket}")


@app.command("exec", context_settings={"ignore_unknown_options": True})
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
        raise UserError(f"there is no host {host!r}; choose from {', '.join(lab.namespaces)}")
    # Python ignores SIGPIPE, and the command would inherit that.
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    words = netns.command(lab.namespaces[host], command)
    os.execvpe(words[0], words, os.environ | {"RDCTL_SOCKET": lab.socket})


@app.command()
def down(name: LabName = None) -> None:
    """Stop the lab that is up, and remove what any dead lab left."""
    privileges.require()
    if labs := keeper.standing():
        keeper.down(lab := keeper.choose(labs, name))
        print(f"lab {lab.name} is down")
    else:
        print("no lab is up")


def main() -> None:
    for number in (signal.SIGTERM, signal.SIGHUP):
        if signal.getsignal(number) is not signal.SIG_IGN:
            signal.signal(number, signal.default_int_handler)
    try:
        app(prog_name="rdlab")
    except (UserError, HostError) as error:
        sys.exit(f"rdlab: {error}")
    except ModuleNotFoundError as error:
        sys.exit(f"rdlab: {error.name} is missing; install ratedelay with its `lab` extra")
