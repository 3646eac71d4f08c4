"""`rdlab plan`."""

import os
from pathlib import Path
from typing import TYPE_CHECKING

import click

from rdcommon.commands import examples
from rdcommon.errors import UserError
from rdcommon.quantities import (
    format_duration,
    format_rate,
    format_size,
    parse_duration,
    parse_rate,
)
from rdlab.cli import options
from rdlab.cli.options import CLOCK, CLOCK_HELP, PATH

if TYPE_CHECKING:
    from rdlab.plan.question import Chip

FILE = "plan.yaml"
_COUNT = click.IntRange(0, 5000)


@click.command(
    epilog=examples(
        "rdlab plan 1Gbit --target tofino1 --rtt 10ms-60ms --downloads 40 --video-calls 20"
    )
)
@click.argument("rate")
@click.option("--rtt", default="20ms-80ms", help="The flows' RTT, or its range.")
@click.option(
    "--target",
    type=click.Choice(["embedded", "bmv2", "tofino1", "tofino2"]),
    default="embedded",
    help="The switch. A Tofino is run as the embedded switch with that chip's buffer.",
)
@click.option(
    "--links",
    type=click.IntRange(1, 288),
    default=1,
    metavar="N",
    help="Links that share a Tofino's buffer.",
)
@click.option("--buffer", default="250ms", help="The buffer that the config asks for.")
@click.option(
    "--downloads", type=_COUNT, default=8, metavar="N", help="Greedy TCP flows in class R."
)
@click.option(
    "--marked-downloads",
    type=_COUNT,
    default=2,
    metavar="N",
    help="Greedy TCP flows that claim class D.",
)
@click.option("--calls", type=_COUNT, default=10, metavar="N", help="Voice calls in class D.")
@click.option("--video-calls", type=_COUNT, default=2, metavar="N", help="Video calls in class D.")
@click.option("--video-rate", default="1.5Mbit", help="The rate of each video call.")
@click.option(
    "--web",
    type=click.FloatRange(0, 2000),
    default=5,
    metavar="N",
    help="Web transfers a second, in class R.",
)
@click.option("--cc", default="cubic", help="The congestion control of all TCP flows.")
@click.option("-k", type=float, multiple=True, help="A value of k to try. Repeat it for more.")
@click.option("-d", multiple=True, help="A value of d to try. Repeat it for more.")
@click.option(
    "--seeds", type=click.IntRange(1, 100), default=1, metavar="N", help="Run seeds 1 to N."
)
@click.option("--duration", help="The duration of each run. The default grows with the RTT.")
@click.option(
    "--out", type=PATH, default="out/plan", help="The folder for the experiment and its results."
)
@click.option("--clock", type=CLOCK, default="virtual", help=CLOCK_HELP)
@click.option(
    "--jobs",
    type=click.IntRange(min=1),
    metavar="N",
    help="Do N runs at a time. Default: one for each core on the virtual clock, otherwise 1.",
)
@options.kernel_source
def plan(
    rate: str,
    rtt: str,
    target: Chip,
    links: int,
    buffer: str,
    downloads: int,
    marked_downloads: int,
    calls: int,
    video_calls: int,
    video_rate: str,
    web: float,
    cc: str,
    k: tuple[float, ...],
    d: tuple[str, ...],
    seeds: int,
    duration: str | None,
    out: Path,
    clock: str,
    jobs: int | None,
    kernel_source: Path | None,
) -> None:
    """Try values of k and d on a port's traffic, and say which to choose.

    RATE is the port's rate, such as 100Mbit.
    """
    import yaml

    from rdcommon import yamlfile
    from rdlab import results
    from rdlab.campaign import Campaign
    from rdlab.experiment import expand
    from rdlab.plan import answer, question
    from rdlab.report import terminal

    asked = question.Question(
        rate_bps=parse_rate(rate),
        rtt_s=question.parse_rtt(rtt),
        target=target,
        links=links,
        buffer_s=parse_duration(buffer),
        downloads=downloads,
        marked_downloads=marked_downloads,
        calls=calls,
        video_calls=video_calls,
        video_bps=parse_rate(video_rate),
        web_per_s=web,
        cc=cc,
    )
    ds_s = [parse_duration(text) for text in d]
    experiment = question.experiment(asked, k, ds_s, parse_duration(duration) if duration else None)
    text = yaml.safe_dump(experiment | {"seeds": seeds}, sort_keys=False, default_flow_style=None)
    name, description, cases = expand.cases_of(yamlfile.Document.parse(out / FILE, text))

    if (out / FILE).exists() and not (out / results.RESULTS).exists():
        raise UserError(f"{out / FILE} was not written by rdlab; move it, or give another --out")

    buffer_s = question.real_buffer_s(asked)
    size = format_size(asked.rate_bps * buffer_s / 8)
    print(
        f"{format_rate(asked.rate_bps)} on {target}, with a buffer of "
        f"{format_duration(buffer_s)} ({size})",
        flush=True,
    )
    campaign = Campaign(cases, out, options.console(), options.clock(clock, kernel_source))
    with campaign.session(fresh=False, redo_invalid=False):
        campaign.work(None, jobs or (len(os.sched_getaffinity(0)) if clock == "virtual" else 1))
        document = campaign.publish(name, description)
        results.write(out / FILE, text)
    terminal.show_table(answer.table(document), document)
    print(answer.advice(document))
    print(f"`rdlab report {out}` draws these runs, and {out / FILE} is their experiment.")
    options.exit_if_invalid(document)
