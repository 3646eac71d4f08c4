"""The `rdctl` command."""

from rdctl.cli.commands import main

__all__ = ["main"]
