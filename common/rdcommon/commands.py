"""What the four commands share of click: their top group, its settings, and completion."""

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


def completion(program: str) -> click.Command:
    """The subcommand `completion` of a program."""
    examples = f'  eval "$({program} completion bash)"\n  {program} completion fish | source'

    @click.command("completion", epilog=f"\b\nExamples:\n{examples}")
    @click.argument("shell", type=click.Choice(["bash", "zsh", "fish"]))
    @click.pass_context
    def command(context: click.Context, shell: str) -> None:
        """Print the script that sets up a shell's completion."""
        from click.shell_completion import shell_complete

        variable = f"_{program.upper()}_COMPLETE"
        shell_complete(context.find_root().command, {}, program, variable, f"{shell}_source")

    return command
