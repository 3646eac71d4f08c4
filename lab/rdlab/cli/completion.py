"""The options that set up tab completion for the user's shell."""

import os
from pathlib import Path

import click

from rdcommon.errors import UserError, quoted

_STARTUP_FILES = {"bash": ".bashrc", "zsh": ".zshrc", "fish": ".config/fish/completions/rdlab.fish"}


def _shell() -> str:
    shell = Path(os.environ.get("SHELL", "")).name
    if shell not in _STARTUP_FILES:
        raise UserError(
            f"no completion for the shell {quoted(shell)}; set SHELL to bash, zsh or fish"
        )
    return shell


def _show(context: click.Context, _: click.Parameter, wanted: bool) -> None:
    if not wanted or context.resilient_parsing:
        return
    from click.shell_completion import shell_complete

    shell_complete(context.command, {}, "rdlab", "_RDLAB_COMPLETE", f"{_shell()}_source")
    context.exit()


def _install(context: click.Context, _: click.Parameter, wanted: bool) -> None:
    if not wanted or context.resilient_parsing:
        return
    shell = _shell()
    script = f"_RDLAB_COMPLETE={shell}_source rdlab"
    load = f"{script} | source" if shell == "fish" else f'eval "$({script})"'
    # rdlab is often in a virtual environment that is not active when the shell starts.
    line = f"command -v rdlab >/dev/null && {load}\n".encode()
    path = Path.home() / _STARTUP_FILES[shell]
    path.parent.mkdir(parents=True, exist_ok=True)
    if not path.exists() or line not in path.read_bytes():
        with path.open("ab") as file:
            file.write(b"\n" + line)
    print(f"{shell} completion is installed in {path}, and takes effect in a new shell.")
    context.exit()


install_option = click.option(
    "--install-completion",
    is_flag=True,
    expose_value=False,
    callback=_install,
    help="Install completion for the current shell.",
)
show_option = click.option(
    "--show-completion",
    is_flag=True,
    expose_value=False,
    callback=_show,
    help="Print the completion script for the current shell.",
)
