"""Prints results."""

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from rdlab.report import tables, verdicts
from rdlab.results import Json

_STYLES = {"": "", "good": "green", "bad": "red"}
# A metric that is cut short misleads, so a table is never narrowed to fit.
_WIDE = 400


def _print(console: Console, table: tables.Table) -> None:
    if not table.rows:
        return
    drawn = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    for number, head in enumerate(table.heads):
        drawn.add_column(Text(head), justify="left" if number < table.labels else "right")
    for row in table.rows:
        drawn.add_row(*(Text(cell.text, _STYLES[cell.tone]) for cell in row))
    console.print(drawn)
    console.print()


def _console() -> Console:
    return Console(width=_WIDE, markup=False, highlight=False, emoji=False)


def show_table(table: tables.Table, results: Json) -> None:
    """One table of the caller's, with the results' warnings."""
    _print(console := _console(), table)
    _warn(console, results)


def _warn(console: Console, results: Json) -> None:
    for line in tables.warnings(results):
        console.print(line, style="red")


def show(results: Json) -> None:
    console = _console()
    cases = tables.cases_of(results)
    for case in cases:
        name = case["name"] if case["name"] != "main" else results["experiment"]
        console.print(
            f"\n{name} on {case['settings']['target']}, measured at the hosts", style="bold"
        )
        _print(console, tables.flows(case))
        _print(console, verdicts.of_case(case))
        _print(console, tables.goals(case))
        _print(console, tables.windows(case))
    if len(cases) > 1:
        _print(console, verdicts.score(cases))
    _warn(console, results)
