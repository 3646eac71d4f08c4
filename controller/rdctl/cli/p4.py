"""`rdctl p4`: what it takes to build RD into a program with your own build command."""

from pathlib import Path

import click

from rdcommon.commands import examples

SOURCES = Path(__file__).parent.parent / "p4"


@click.group()
def p4() -> None:
    """Build RD into a P4 program of your own."""


@p4.command(epilog=examples('bf-p4c -I "$(rdctl p4 path)" -I "$(rdctl p4 path)/tna" ...'))
def path() -> None:
    """Print the folder that holds RD's P4 sources.

    Put it on the include path, together with its folder tna or v1model.
    """
    print(SOURCES)


@p4.command(epilog=examples("rdctl p4 check build/my_switch"))
@click.argument("output", type=click.Path(readable=False, path_type=Path))
def check(output: Path) -> None:
    """Refuse a Tofino build that the compiler got wrong.

    OUTPUT is the folder that the compiler wrote to.
    """
    from rdctl.pipeline import miscompiled

    for folder in miscompiled.check(output):
        print(f"{folder}: ok")
