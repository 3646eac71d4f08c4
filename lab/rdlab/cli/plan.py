"""`rdlab plan`."""

import os
from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from rdcommon.quantities import (
    format_duration,
    format_rate,
    format_size,
    parse_duration,
    parse_rate,
)
from rdlab.cli import options
from rdlab.cli.options import ClockName, ClockOption, KernelSource

FILE = "plan.yaml"


def _count(help_text: str) -> Any:
    return typer.Option(min=0, max=5000, metavar="N", help=help_text)


def plan(
    rate: Annotated[str, typer.Argument(help="The port's rate, such as 100Mbit.")],
    rtt: Annotated[str, typer.Option(help="The flows' RTT, or its range.")] = "20ms-80ms",
    target: Annotated[
        Literal["embedded", "bmv2", "tofino1", "tofino2"],
        typer.Option(help="The switch. A Tofino is the embedded switch with that chip's buffer."),
    ] = "embedded",
    links: Annotated[
        int, typer.Option(min=1, max=288, metavar="N", help="Links that share a Tofino's buffer.")
    ] = 1,
    buffer: Annotated[str, typer.Option(help="The buffer that the config asks for.")] = "250ms",
    downloads: Annotated[int, _count("Greedy TCP flows in class R.")] = 8,
    marked_downloads: Annotated[int, _count("Greedy TCP flows that claim class D.")] = 2,
    calls: Annotated[int, _count("Voice calls in class D.")] = 10,
    video_calls: Annotated[int, _count("Video calls in class D.")] = 2,
    video_rate: Annotated[str, typer.Option(help="Of each video call.")] = "1.5Mbit",
    web: Annotated[
        float, typer.Option(min=0, max=2000, metavar="N", help="Web transfers a second, in R.")
    ] = 5,
    cc: Annotated[str, typer.Option(help="The congestion control of all TCP.")] = "cubic",
    k: Annotated[list[float] | None, typer.Option("-k", help="A k to try; repeat it.")] = None,
    d: Annotated[list[str] | None, typer.Option("-d", help="A d to try; repeat it.")] = None,
    seeds: Annotated[int, typer.Option(min=1, max=100, metavar="N", help="Seeds 1 to N.")] = 1,
    duration: Annotated[str | None, typer.Option(help="Of each run. Default: by the RTT.")] = None,
    out: Annotated[Path, typer.Option(help="For the experiment and its results.")] = Path(
        "out/plan"
    ),
    clock: ClockOption = ClockName.virtual,
    jobs: Annotated[
        int | None,
        typer.Option(min=1, metavar="N", help="Default: all cores, on the virtual clock."),
    ] = None,
    kernel_source: KernelSource = None,
) -> None:
    """Try values of k and d on a port's traffic, and say which to choose.

    Example: rdlab plan 1Gbit --target tofino1 --rtt 10ms-60ms --downloads 40 --video-calls 20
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
    ds_s = [parse_duration(text) for text in d or ()]
    experiment = question.experiment(
        asked, k or (), ds_s, parse_duration(duration) if duration else None
    )
    text = yaml.safe_dump(experiment | {"seeds": seeds}, sort_keys=False, default_flow_style=None)
    name, description, cases = expand.cases_of(yamlfile.Document.parse(out / FILE, text))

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
