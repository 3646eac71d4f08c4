"""The options and helpers that several subcommands share."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING

import click

if TYPE_CHECKING:
    from rich.console import Console

    from rdlab.clocks import Clock
    from rdlab.results import Json

EXIT_INVALID = 3

PATH = click.Path(path_type=Path)
TARGET = click.Choice(["embedded", "bmv2"])
CLOCK = click.Choice(["real", "virtual"])
CLOCK_HELP = "`virtual` runs the lab in User-Mode Linux, at any rate and without root."

kernel_source = click.option(
    "--kernel-source",
    type=PATH,
    envvar="RDLAB_KERNEL_SOURCE",
    show_envvar=True,
    help="A Linux source tree for the virtual clock. Default: the mirror's newest.",
)


def console() -> Console:
    from rich.console import Console

    return Console(stderr=True, markup=False, highlight=False, soft_wrap=True)


def clock(name: str, kernel_tree: Path | None) -> Clock:
    from rdlab.clocks import RealClock, VirtualClock

    return VirtualClock(kernel_tree, console().print) if name == "virtual" else RealClock()


def exit_if_invalid(document: Json) -> None:
    if any(run["faults"] for run in document["runs"]):
        sys.exit(EXIT_INVALID)
