"""The rdhost command."""

import json
import os
import sys
from enum import StrEnum
from typing import Annotated

import typer

from rdcommon.errors import UserError, quoted
from rdhost import cgroups, controls, listing, markers, marking, programs
from rdhost.mcp import cli as mcp

app = typer.Typer(
    help="The host side of Rate-Delay services: congestion controls and marking.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
app.add_typer(mcp.app, name="mcp")

Interfaces = Annotated[
    list[str] | None,
    typer.Option("--interface", "-i", metavar="IFACE", help="Default: every interface."),
]


class Marker(StrEnum):
    TMD = "tmd"
    ECHO = "echo"


def _settings(options: list[str]) -> dict[str, str]:
    settings: dict[str, str] = {}
    for option in options:
        key, equals, value = (part.strip() for part in option.partition("="))
        if not equals:
            raise UserError(f"--set {quoted(option)}: expected KEY=VALUE, such as p_max=5%")
        if key in settings:
            raise UserError(f"--set: {quoted(key)} is given twice")
        settings[key] = value
    return settings


@app.command()
def load(
    names: Annotated[
        list[str] | None, typer.Argument(metavar="[CONTROL]...", help="Default: all.")
    ] = None,
    options: Annotated[
        list[str] | None, typer.Option("--set", metavar="KEY=VALUE", help="Set a parameter.")
    ] = None,
    alias: Annotated[
        str | None, typer.Option("--as", metavar="NAME", help="Load it under another name.")
    ] = None,
) -> None:
    """Load congestion controls, for any program to select by name."""
    settings = _settings(options or [])
    if settings and not names:
        raise UserError("--set needs a control, as in: rdhost load rd_cx --set p_max=4%")
    if alias is not None and len(names or []) != 1:
        raise UserError("--as needs one control, as in: rdhost load rd_cx --as my_cx")
    if alias is not None:
        controls.check_name(alias)
    for name in names or []:
        programs.control(name).values(settings)
    # This is also where a user who is not root learns so, before anything is compiled.
    present = {control.name for control in controls.loaded()}
    for name in names or programs.controls():
        if names or name not in present:
            controls.load(name, settings, alias)
            print(f"loaded {alias or name}")
        else:
            print(f"{name} is loaded already")


@app.command()
def unload(
    names: Annotated[
        list[str] | None, typer.Argument(metavar="[NAME]...", help="Default: all.")
    ] = None,
) -> None:
    """Unload congestion controls, and this network namespace's markers."""
    loaded, attached = controls.loaded(), markers.attached()
    present = {it.name for it in loaded} | {it.name for it in attached}
    for name in names or []:
        if name not in present:
            raise UserError(f"{quoted(name)} is not loaded; rdhost list shows what is")
    # A private control belongs to a running lab.
    chosen = names or present - {control.name for control in loaded if control.private}
    for marker in attached:
        if marker.name in chosen:
            marking.remove(marker)
            print(f"unloaded {marker.name}")
    if not names:
        cgroups.remove_empty()
    # The default control is refused, so it comes last.
    for control in sorted(loaded, key=controls.is_default):
        if control.name in chosen:
            controls.unload(control)
            print(f"unloaded {control.name}")


@app.command("list")
def list_all(
    as_json: Annotated[bool, typer.Option("--json", help="For programs.")] = False,
) -> None:
    """List the congestion controls with their parameters, and the markers."""
    state = listing.collect()
    print(json.dumps(state, indent=2) if as_json else listing.render(state))


@app.command(context_settings={"allow_interspersed_args": False})
def mark(
    command: Annotated[list[str] | None, typer.Argument(metavar="[-- COMMAND...]")] = None,
    names: Annotated[
        list[str] | None,
        typer.Option("--cc", metavar="NAME", help="Mark all that use this control, until unload."),
    ] = None,
    dscp: Annotated[str, typer.Option(help="The mark, as a number or a name.")] = "45",
    interfaces: Interfaces = None,
    user: Annotated[
        str | None, typer.Option(help="Who runs the command. Default: who ran sudo.")
    ] = None,
) -> None:
    """Put what a command sends, or what a congestion control sends, in class D."""
    if bool(command) == bool(names) or (user and names):
        raise UserError("expected either mark [--user USER] -- COMMAND, or mark --cc NAME")
    if command:
        user = user or os.environ.get("SUDO_USER")
        raise typer.Exit(marking.run(command, dscp, interfaces or [], user))
    for name in names or []:
        _announce(marking.by_control(name, dscp, interfaces or []))


@app.command()
def attach(marker: Marker, interfaces: Interfaces = None) -> None:
    """Until unload, flag slow start for TMD links (tmd), or echo tags for rd_diffserv (echo)."""
    _announce(markers.attach(marker.value, interfaces or []))


def _announce(marker: markers.Attached) -> None:
    print(f"loaded {marker.name} on {', '.join(marker.interfaces)}")


def main() -> None:
    try:
        app()
    except UserError as error:
        sys.exit(f"rdhost: {error}")
