"""The subcommands that run experiments and show their results."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from rdcommon.commands import examples
from rdcommon.errors import UserError
from rdlab.cli import options
from rdlab.cli.options import CLOCK, CLOCK_HELP, PATH, TARGET

if TYPE_CHECKING:
    from rdlab.results import Json


def _assignments(texts: tuple[str, ...]) -> dict[str, Any]:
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


@click.command(epilog=examples("rdlab run demo --policy rd --policy droptail --seeds 3"))
@click.argument("experiment")
@click.option("--target", type=TARGET, help="The switch to run on.")
@click.option("--policy", multiple=True, help="A policy to run. Repeat it to compare several.")
@click.option("--out", type=PATH, help="The folder for the results. Default: out/NAME.")
@click.option("--case", multiple=True, help="Run only these cases. * and ? are wildcards.")
@click.option("--seeds", type=int, metavar="N", help="Run seeds 1 to N.")
@click.option("--seed", type=int, multiple=True, help="Run only these seeds.")
@click.option("--duration", help="The duration of each run, such as 20s.")
@click.option("--warmup", help="The time at the start of a run that the metrics leave out.")
@click.option(
    "--set",
    "assignments",
    multiple=True,
    metavar="KEY=VALUE",
    help="Override a setting, such as k=4 or voice.count=50.",
)
@click.option(
    "--limit", type=click.IntRange(min=0), metavar="N", help="Stop after N runs; resume later."
)
@click.option("--fresh", is_flag=True, help="Do not resume.")
@click.option("--redo-invalid", is_flag=True, help="Do not repeat the valid runs that --out holds.")
@click.option("--report/--no-report", default=True, help="Write report.html.")
@click.option("--clock", type=CLOCK, default="real", help=CLOCK_HELP)
@click.option(
    "--jobs", type=click.IntRange(1, 1024), default=1, metavar="N", help="Do N runs at a time."
)
@click.option("--shard", metavar="I/N", help="Do only the Ith of N parts of the runs.")
@options.kernel_source
def run(
    experiment: str,
    target: str | None,
    policy: tuple[str, ...],
    out: Path | None,
    case: tuple[str, ...],
    seeds: int | None,
    seed: tuple[int, ...],
    duration: str | None,
    warmup: str | None,
    assignments: tuple[str, ...],
    limit: int | None,
    fresh: bool,
    redo_invalid: bool,
    report: bool,
    clock: str,
    jobs: int,
    shard: str | None,
    kernel_source: Path | None,
) -> None:
    """Run an experiment, print its results, and write results.json and report.html.

    EXPERIMENT is a YAML file, or a name from `rdlab list`.
    """
    from rdlab import folder
    from rdlab.campaign import WHOLE, Campaign, Shard
    from rdlab.experiment import expand

    chosen: dict[str, Any] = {
        "target": target,
        "policies": [*policy] or None,
        "seeds": [*seed] or seeds,
    }
    chosen |= {"duration": duration, "warmup": warmup}
    overrides = _assignments(assignments) | {k: v for k, v in chosen.items() if v is not None}
    part = Shard.parse(shard) if shard else WHOLE
    name, description, cases = expand.load(experiment, case, overrides)
    out = out or Path("out", f"{name}-{part.number}-of-{part.total}" if shard else name)
    if report:
        folder.check_report(out)
    campaign = Campaign(cases, out, options.console(), options.clock(clock, kernel_source), part)
    with campaign.session(fresh, redo_invalid):
        campaign.work(limit, jobs)
        document = campaign.publish(name, description)
        _present(document, out, _page(document) if report else None)
    options.exit_if_invalid(document)


def _page(document: Json) -> str:
    from rdlab.report import html

    return html.render(document)


def _present(document: Json, out: Path, page: str | None) -> None:
    from rdlab import results
    from rdlab.report import terminal

    # The file comes first, because printing fails if the reader of a pipe has gone.
    if page:
        results.write(out / results.REPORT, page)
    terminal.show(document)
    if page:
        print(f"Report: {out / results.REPORT}")


@click.command("report", epilog=examples("rdlab report out/peers-*-of-8"))
@click.argument("folders", type=PATH, nargs=-1, required=True)
@click.option("--out", type=PATH, help="Where joined results go. Default: out/NAME.")
def report_again(folders: tuple[Path, ...], out: Path | None) -> None:
    """Print stored results again and rewrite their report, or join those of several folders.

    Each of FOLDERS is the --out of a run or of a shard.
    """
    from rdlab import folder, merge, results

    paths = [path / results.RESULTS if path.is_dir() else path for path in folders]
    with results.blaming(paths):
        document = merge.merge(paths) if paths[1:] else results.read(paths[0])
        if not document["runs"]:
            raise UserError(f"{paths[0]} holds no runs; run the experiment first")
        # Before anything is written, since this is what finds most damage.
        page = _page(document)
        in_place = len(paths) == 1 and not out
        out = paths[0].parent if in_place else out or Path("out", Path(document["experiment"]).name)
        folder.check_report(out)
        if in_place:
            _present(document, out, page)
            return
        with folder.locked(out):
            folder.publish(out, document, options.console().print)
            _present(document, out, page)


@click.command("kernel")
@options.kernel_source
@click.option("--renew", is_flag=True, help="Build it again, from the mirror's newest source.")
def build_kernel(kernel_source: Path | None, renew: bool) -> None:
    """Build the virtual clock's kernel unless it is cached, and print its version and path."""
    from rdlab.virtual import kernel

    built = kernel.obtain(kernel_source, options.console().print, renew)
    print(f"Linux {built.version} {built.image}")


@click.command()
@click.argument("file")
def check(file: str) -> None:
    """Check an experiment or a topology and describe it, without running anything."""
    from rdlab.describe import describe

    print("\n".join(describe(file)))


@click.command("list")
def list_shipped() -> None:
    """List the shipped topologies and experiments."""
    from rdlab.describe import catalogue

    print("\n".join(catalogue()))
