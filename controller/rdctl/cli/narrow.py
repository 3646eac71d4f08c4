"""Fits the table of links to a terminal's width."""

from rdctl.cli.tables import Rows, table

# Left out in this order. What stays tells whether k and d hold, and why packets are dropped.
_DISPENSABLE = ("BUFFER", "SERVICE", "WAIT p50", "max", "POLICY", "SHARE", "k", "d", "FLOWS")
_SHORT_HEADINGS = {"DROPS tail": "tail", "CLASS": ""}
_LEAST_NAME = 8


def fit(rows: Rows, width: int) -> list[str]:
    """The table as it is if that fits. Otherwise it is shortened, and then loses columns."""
    lines = table(rows)
    if len(lines[0]) <= width:
        return lines
    columns = {heading: [*map(_rounded, cells)] for heading, *cells in zip(*rows, strict=True)}
    for heading in _DISPENSABLE:
        if len(_lines(columns)[0]) > width:
            columns.pop(heading, None)
    if (excess := len(_lines(columns)[0]) - width) > 0:
        size = max(max(map(len, columns["LINK"])) - excess, _LEAST_NAME)
        columns["LINK"] = [_shortened(name, size) for name in columns["LINK"]]
    return _lines(columns)


def _lines(columns: dict[str, list[str]]) -> list[str]:
    headings = tuple(_SHORT_HEADINGS.get(heading, heading) for heading in columns)
    return table([headings, *zip(*columns.values(), strict=True)], gap=1)


def _rounded(cell: str) -> str:
    """A count in at most four characters."""
    if not cell.isdecimal() or len(cell) <= 4:
        return cell
    thousands = (len(cell) - 1) // 3
    whole = len(cell) - 3 * thousands
    return (f"{cell[0]}.{cell[1]}" if whole == 1 else cell[:whole]) + " kMGTPE"[thousands]


def _shortened(name: str, size: int) -> str:
    """Its end, which has the port."""
    return name if len(name) <= size else "~" + name[1 - size :]
