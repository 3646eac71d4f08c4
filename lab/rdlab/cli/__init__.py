"""The `rdlab` command. Each subcommand imports what it needs, so that `exec` starts quickly."""

import signal
import sys
from typing import Any

import click

from rdlab.cli import completion, experiments, networks, plan


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        """Keep the order in which the commands were added, where click would sort them."""
        return list(self.commands)

    def invoke(self, ctx: click.Context) -> Any:
        """Exit with the shell's status for Ctrl-C, where click would exit with 1."""
        try:
            return super().invoke(ctx)
        except KeyboardInterrupt:
            ctx.exit(128 + signal.SIGINT)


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
    ],
    context_settings={"max_content_width": 100, "show_default": True},
)
@completion.install_option
@completion.show_option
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
