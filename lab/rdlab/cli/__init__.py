"""The `rdlab` command. Each subcommand imports what it needs, so that `exec` starts quickly."""

import signal
import sys

import click

from rdcommon import commands
from rdlab.cli import experiments, networks, plan


class _Commands(commands.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        """Keep the order in which the commands were added, where click would sort them."""
        return list(self.commands)


@click.group(
    cls=_Commands,
    commands=[
        experiments.run,
        plan.plan,
        experiments.report_again,
        experiments.check,
        experiments.list_shipped,
        experiments.build_kernel,
        networks.up,
        networks.execute,
        networks.down,
        commands.completion("rdlab"),
    ],
    context_settings=commands.CONTEXT_SETTINGS,
)
def app() -> None:
    """Run Rate-Delay networks and experiments on network namespaces, with real Linux TCP."""


def main() -> None:
    for number in (signal.SIGTERM, signal.SIGHUP):
        if signal.getsignal(number) is not signal.SIG_IGN:
            signal.signal(number, signal.default_int_handler)
    try:
        app(prog_name="rdlab")
    except ModuleNotFoundError as error:
        sys.exit(f"rdlab: {error.name} is missing; install ratedelay with its `lab` extra")
