"""The rdhost command."""

import json
import os
import sys

import click

from rdcommon.commands import CONTEXT_SETTINGS, Group
from rdcommon.errors import UserError, quoted
from rdhost import cgroups, controls, listing, markers, marking, programs
from rdhost.mcp import cli as mcp

_interfaces = click.option(
    "--interface",
    "-i",
    "interfaces",
    multiple=True,
    metavar="IFACE",
    help="Default: every interface.",
)


@click.group(cls=Group, context_settings=CONTEXT_SETTINGS)
def app() -> None:
    """The host side of Rate-Delay services: congestion controls and marking."""


app.add_command(mcp.app)


def _settings(options: tuple[str, ...]) -> dict[str, str]:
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
@click.argument("names", metavar="[CONTROL]...", nargs=-1)
@click.option("--set", "options", multiple=True, metavar="KEY=VALUE", help="Set a parameter.")
@click.option("--as", "alias", metavar="NAME", help="Load it under another name.")
def load(names: tuple[str, ...], options: tuple[str, ...], alias: str | None) -> None:
    """Load congestion controls, for any program to select by name.

    Default: all.
    """
    settings = _settings(options)
    if settings and not names:
        raise UserError("--set needs a control, as in: rdhost load rd_cx --set p_max=4%")
    if alias is not None and len(names) != 1:
        raise UserError("--as needs one control, as in: rdhost load rd_cx --as my_cx")
    if alias is not None:
        controls.check_name(alias)
    for name in names:
        programs.control(name).values(settings)
    # This call also refuses a user who is not root, before anything is compiled.
    present = {control.name for control in controls.loaded()}
    for name in names or programs.controls():
        if names or name not in present:
            controls.load(name, settings, alias)
            print(f"loaded {alias or name}")
        else:
            print(f"{name} is loaded already")


@app.command()
@click.argument("names", metavar="[NAME]...", nargs=-1)
def unload(names: tuple[str, ...]) -> None:
    """Unload congestion controls, and this network namespace's markers.

    Default: all.
    """
    loaded, attached = controls.loaded(), markers.attached()
    present = {it.name for it in loaded} | {it.name for it in attached}
    for name in names:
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
    # Unloading the system's default control fails, so it is tried last.
    for control in sorted(loaded, key=controls.is_default):
        if control.name in chosen:
            controls.unload(control)
            print(f"unloaded {control.name}")


@app.command("list", short_help="List the congestion controls and the markers.")
@click.option("--json", "as_json", is_flag=True, help="Print JSON.")
def list_all(as_json: bool) -> None:
    """List the congestion controls with their parameters, and the markers."""
    state = listing.collect()
    print(json.dumps(state, indent=2) if as_json else listing.render(state))


@app.command(context_settings={"allow_interspersed_args": False})
@click.argument("command", metavar="[-- COMMAND...]", nargs=-1)
@click.option(
    "--cc",
    "names",
    multiple=True,
    metavar="NAME",
    help="Mark all connections that use this control, until unload.",
)
@click.option("--dscp", default="45", help="The mark, as a number or a name.")
@_interfaces
@click.option("--user", help="Who runs the command. Default: who ran sudo.")
def mark(
    command: tuple[str, ...],
    names: tuple[str, ...],
    dscp: str,
    interfaces: tuple[str, ...],
    user: str | None,
) -> None:
    """Put the traffic of a command or a congestion control in class D."""
    if bool(command) == bool(names) or (user and names):
        raise UserError("expected either mark [--user USER] -- COMMAND, or mark --cc NAME")
    if command:
        user = user or os.environ.get("SUDO_USER")
        sys.exit(marking.run(command, dscp, interfaces, user))
    for name in names:
        _announce(marking.by_control(name, dscp, interfaces))


@app.command()
@click.argument("marker", type=click.Choice(["tmd", "echo"]))
@_interfaces
def attach(marker: str, interfaces: tuple[str, ...]) -> None:
    """Attach a marker, which stays until unload.

    tmd flags slow start for TMD links, and echo echoes tags for rd_diffserv.
    """
    _announce(markers.attach(marker, interfaces))


def _announce(marker: markers.Attached) -> None:
    print(f"loaded {marker.name} on {', '.join(marker.interfaces)}")


def main() -> None:
    app(prog_name="rdhost")
