"""What the four commands share of click: their top group, its settings, help and completion."""

import signal
import sys
from typing import Any

import click


class Group(click.Group):
    """Has --version, and ends quietly with status 130 on Ctrl-C, where click prints "Aborted!"."""

    def __init__(self, *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments, **options)
        click.version_option(package_name="ratedelay", message="%(prog)s %(version)s")(self)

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


def examples(*lines: str) -> str:
    """The end of a command's help."""
    return "\b\nExamples:\n" + "\n".join(f"  {line}" for line in lines)


def completion(program: str) -> click.Command:
    """The subcommand `completion` of a program."""
    uses = f'eval "$({program} completion bash)"', f"{program} completion fish | source"

    @click.command("completion", epilog=examples(*uses))
    @click.argument("shell", type=click.Choice(["bash", "zsh", "fish"]))
    @click.pass_context
    def command(context: click.Context, shell: str) -> None:
        """Print the script that sets up a shell's completion."""
        from click.shell_completion import shell_complete

        variable = f"_{program.upper()}_COMPLETE"
        shell_complete(context.find_root().command, {}, program, variable, f"{shell}_source")

    return command
