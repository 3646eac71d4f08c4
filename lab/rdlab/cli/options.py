"""The options that several subcommands have, and what they stand for."""

from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

if TYPE_CHECKING:
    from rich.console import Console

    from rdlab.clocks import Clock
    from rdlab.results import Json

EXIT_INVALID = 3


class Target(StrEnum):
    embedded = "embedded"
    bmv2 = "bmv2"


class ClockName(StrEnum):
    real = "real"
    virtual = "virtual"


ClockOption = Annotated[
    ClockName,
    typer.Option(help="`virtual` runs the lab in User-Mode Linux: any rate, and no root needed."),
]
Jobs = Annotated[int, typer.Option(min=1, max=1024, metavar="N", help="Do N runs at a time.")]
KernelSource = Annotated[
    Path | None,
    typer.Option(
        envvar="RDLAB_KERNEL_SOURCE",
        help="A Linux source tree for the virtual clock. Default: the mirror's newest.",
    ),
]


def console() -> "Console":
    from rich.console import Console

    return Console(stderr=True, markup=False, highlight=False, soft_wrap=True)


def clock(name: ClockName, kernel_source: Path | None) -> "Clock":
    from rdlab.clocks import RealClock, VirtualClock

    return VirtualClock(kernel_source, console().print) if name == "virtual" else RealClock()


def exit_if_invalid(document: "Json") -> None:
    if any(run["faults"] for run in document["runs"]):
        raise typer.Exit(EXIT_INVALID)
