"""The subcommands that run experiments and show their results."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from rdcommon.errors import UserError
from rdlab.cli import options
from rdlab.cli.options import ClockName, ClockOption, Jobs, KernelSource, Target

if TYPE_CHECKING:
    from rdlab.results import Json

Experiment = Annotated[str, typer.Argument(help="A YAML file, or a name from `rdlab list`.")]


def _assignments(texts: list[str]) -> dict[str, Any]:
    from rdcommon import yamltree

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
    clock: ClockOption = ClockName.real,
    jobs: Jobs = 1,
    shard: Annotated[
        str | None, typer.Option(metavar="I/N", help="Do only the Ith of N parts of the runs.")
    ] = None,
    kernel_source: KernelSource = None,
) -> None:
    """Run an experiment, print its results, and write results.json and report.html.

    Example: rdlab run demo --policy rd --policy droptail --seeds 3
    """
    from rdlab.campaign import WHOLE, Campaign, Shard
    from rdlab.experiment import expand

    chosen = {"target": target and target.value, "policies": policy, "seeds": seed or seeds}
    chosen |= {"duration": duration, "warmup": warmup}
    overrides = _assignments(assignments or []) | {k: v for k, v in chosen.items() if v is not None}
    part = Shard.parse(shard) if shard else WHOLE
    name, description, cases = expand.load(experiment, case or (), overrides)
    out = out or Path("out", f"{name}-{part.number}-of-{part.total}" if shard else name)
    campaign = Campaign(cases, out, options.console(), options.clock(clock, kernel_source), part)
    with campaign.session(fresh, redo_invalid):
        campaign.work(limit, jobs)
        document = campaign.publish(name, description)
        _present(document, out, report)
    options.exit_if_invalid(document)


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


def report_again(
    folders: Annotated[list[Path], typer.Argument(help="The --out of a run, or of each shard.")],
    out: Annotated[
        Path | None,
        typer.Option(help="Where several folders' joint results go. Default: out/NAME."),
    ] = None,
) -> None:
    """Print stored results again and rewrite their report, or join those of several folders.

    Example: rdlab report out/peers-*-of-8
    """
    from rdlab import folder, merge, results

    paths = [path / results.RESULTS if path.is_dir() else path for path in folders]
    if len(paths) == 1 and not out:
        _present(results.read(paths[0]), paths[0].parent, with_report=True)
        return
    document = merge.merge(paths) if paths[1:] else results.read(paths[0])
    out = out or Path("out", Path(document["experiment"]).name)
    with folder.locked(out):
        folder.publish(out, document, options.console().print)
        _present(document, out, with_report=True)


def build_kernel(
    kernel_source: KernelSource = None,
    renew: Annotated[
        bool, typer.Option("--renew", help="Build it again, from the mirror's newest source.")
    ] = False,
) -> None:
    """Build the virtual clock's kernel unless it is cached, and print its version and path."""
    from rdlab.virtual import kernel

    built = kernel.obtain(kernel_source, options.console().print, renew)
    print(f"Linux {built.version} {built.image}")


def check(file: Annotated[str, typer.Argument(help="An experiment or a topology.")]) -> None:
    """Check a file and say what it means, without running anything."""
    from rdlab.describe import describe

    print("\n".join(describe(file)))


def list_shipped() -> None:
    """List the shipped topologies and experiments."""
    from rdlab.describe import catalogue

    print("\n".join(catalogue()))
