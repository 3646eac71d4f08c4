"""The click group at the top of a command."""

import signal
import sys
from typing import Any

import click


class Group(click.Group):
    """Ends quietly with status 130 on Ctrl-C, where click prints "Aborted!" and exits with 1."""

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except KeyboardInterrupt:
            sys.exit(128 + signal.SIGINT)


CONTEXT_SETTINGS = {
    "help_option_names": ["-h", "--help"],
    "max_content_width": 100,
    "show_default": True,
}
