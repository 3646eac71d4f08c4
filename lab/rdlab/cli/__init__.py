"""The rdlab command. Each subcommand imports what it needs, so that `exec` starts quickly."""

import signal
import sys

import typer

from rdlab.cli import experiments, networks, plan

app = typer.Typer(
    help="Runs Rate-Delay networks and experiments on network namespaces, with real Linux TCP.",
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
app.command()(experiments.run)
app.command()(plan.plan)
app.command("report")(experiments.report_again)
app.command()(experiments.check)
app.command("list")(experiments.list_shipped)
app.command("kernel")(experiments.build_kernel)
app.command()(networks.up)
app.command("exec", context_settings={"ignore_unknown_options": True})(networks.execute)
app.command()(networks.down)


def main() -> None:
    for number in (signal.SIGTERM, signal.SIGHUP):
        if signal.getsignal(number) is not signal.SIG_IGN:
            signal.signal(number, signal.default_int_handler)
    try:
        app(prog_name="rdlab")
    except ModuleNotFoundError as error:
        sys.exit(f"rdlab: {error.name} is missing; install ratedelay with its `lab` extra")
