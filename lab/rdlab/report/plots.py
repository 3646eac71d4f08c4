"""The report's plots, as SVG."""

import io
import itertools
from collections.abc import Sequence
from typing import Any, NamedTuple

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter, FuncFormatter, MaxNLocator, NullLocator
from matplotlib.transforms import blended_transform_factory as blend

from rdlab import metrics
from rdlab.experiment.case import format_point
from rdlab.experiment.kinds import KINDS, Kind
from rdlab.report import tables
from rdlab.results import Json

matplotlib.rcParams.update(
    {
        "svg.fonttype": "none",
        "text.parse_math": False,
        "font.size": 9,
        "axes.spines.top": False,
        "axes.spines.right": False,
        "axes.grid": True,
        "axes.titley": 1.0,
        "grid.color": "#e6e6e6",
        "legend.frameon": False,
        "lines.linewidth": 1.2,
    }
)

WIDTH_IN = 11.0
# Cool for class R and warm for class D.
_CLASS_COLOURS = {
    "R": ["#0072b2", "#009e73", "#56b4e9", "#332288", "#999933", "#888888"],
    "D": ["#d55e00", "#aa3377", "#e69f00", "#7f5a32", "#ee99aa", "#661100"],
}
_ASKED: dict[str, Any] = {"color": "#222222", "linestyle": "--", "linewidth": 0.9}
_LEAST_WAIT_S = 1e-4


class Swept(NamedTuple):
    """One quantity over a sweep."""

    title: str
    unit: metrics.Unit
    spreads: dict[str, dict[int, Json]]
    """By policy, then by the number of the point."""


def _array(values: Sequence[Any]) -> Any:
    return np.array(values, dtype=float)


def _has_flow_rate(group: Json) -> bool:
    """Stored results may name a kind that this release lacks. Its rate is drawn."""
    return not KINDS.get(group["kind"], Kind).short_transfers


def _colours(run: Json) -> dict[str, str]:
    if len({group["class"] for group in run["groups"].values()}) == 1:
        mixed = [colour for pair in zip(*_CLASS_COLOURS.values(), strict=True) for colour in pair]
        return dict(zip(run["groups"], itertools.cycle(mixed)))
    colours: dict[str, str] = {}
    for service, palette in _CLASS_COLOURS.items():
        names = (name for name, group in run["groups"].items() if group["class"] == service)
        colours |= {name: palette[n % len(palette)] for n, name in enumerate(names)}
    return colours


def _scale(axis: Any, unit: metrics.Unit) -> None:
    def tick(value: float, _: int) -> str:
        return f"{value:g}" if unit == "number" else metrics.format_value(value, unit)

    axis.set_major_formatter(EngFormatter("bit/s") if unit == "bit/s" else FuncFormatter(tick))
    axis.set_minor_locator(NullLocator())
    if axis.get_scale() == "linear":
        axis.set_major_locator(MaxNLocator(4, steps=[1, 2, 5, 10]))


def _grid(rows: int, columns: int, row_in: float, **sharing: Any) -> tuple[Figure, Any]:
    # Margins, titles and labels are fixed, since automatic layout would triple a report's time.
    height_in = rows * row_in + 0.95
    figure = Figure((WIDTH_IN, height_in))
    margins = {"left": 0.1, "right": 0.99, "top": 1 - 0.55 / height_in, "bottom": 0.4 / height_in}
    grid = figure.subplots(rows, columns, squeeze=False, gridspec_kw=margins, **sharing)
    for axes in grid.flat:
        axes.yaxis.set_label_coords(0.025, 0.5, blend(figure.transFigure, axes.transAxes))
        axes.xaxis.set_label_coords(
            0.5, 0.15 / height_in, blend(axes.transAxes, figure.transFigure)
        )
    return figure, grid


def _svg(figure: Figure) -> str:
    lines = {k: v for a in figure.axes for v, k in zip(*a.get_legend_handles_labels(), strict=True)}
    if lines:
        figure.legend(lines.values(), lines, loc="upper center", ncols=8, borderaxespad=0)
    text = io.StringIO()
    figure.savefig(text, format="svg", metadata={"Date": None})
    return text.getvalue()


def _over_time(column: Sequence[Axes], run: Json, rows: Sequence[str], kept: list[str]) -> None:
    link = run["links"][run["main_link"]]
    series = {name: _array(values) for name, values in link["series"].items()}
    times_s = (np.arange(len(series["k"])) + 0.5) * run["step_s"]
    colours = _colours(run)
    for axes, row in zip(column, rows, strict=True):
        axes.axvspan(0, link["phases"][0]["start_s"], color="#f0f0f0", zorder=0)
        axes.set_xlim(0, link["phases"][-1]["end_s"])
        if row in series:
            axes.plot(times_s, series[row], color="#555555")
        elif row == "flows":
            for service, counters in run["switch_word"][run["main_link"]].items():
                flows = counters.get("time_s", []), counters.get("flows", [])
                axes.plot(*flows, color=_CLASS_COLOURS[service][0])
        else:
            for name, group in run["groups"].items():
                values = _array(group["series"][row])
                if row.startswith("wait"):
                    values = values.clip(min=_LEAST_WAIT_S)
                if row != "rate" or _has_flow_rate(group):
                    axes.plot(
                        times_s, values, color=colours[name], label=f"{name} ({group['class']})"
                    )
        if (asked := {"ratio": "k", "wait_max": "d"}.get(row, "")) in kept:
            axes.plot(times_s, series[asked], label=" and ".join(kept), **_ASKED)


_ROW_TITLES = {
    "ratio": "R:D rate ratio",
    "wait_max": "longest wait",
    "wait_mean": "mean wait",
    "rate": "rate per flow",
    "loss": "loss",
    "marked": "marked CE",
    "utilisation": "link used",
    "flows": "flows (switch's count)",
}


def _peak(runs: Sequence[Json], row: str) -> float:
    """The highest value after the warm-up. Peaks during the warm-up would flatten the plot."""
    peaks = [0.0]
    for run in runs:
        first = int(tables.phases_of(run)[0]["start_s"] / run["step_s"])
        owners = [run["links"][run["main_link"]]] if row == "ratio" else run["groups"].values()
        for owner in owners:
            if row != "rate" or _has_flow_rate(owner):
                peaks += filter(None, owner["series"][row][first:])
    return max(peaks)


def over_time(runs: Sequence[Json], rows: Sequence[str], kept: list[str]) -> str:
    """A column for each run, and a row for each quantity that some run has.

    `kept` says which of k and d to draw.
    """
    rows = [row for row in rows if row not in ("ratio", "marked") or _peak(runs, row)]
    figure, grid = _grid(len(rows), len(runs), 1.45, sharex=True, sharey="row")
    figure.subplots_adjust(wspace=0.05)
    grid[0, 0].xaxis.set_major_locator(MaxNLocator(6, steps=[1, 2, 5, 10]))
    for column, run in zip(grid.T, runs, strict=True):
        _over_time(column, run, rows, kept)
        column[0].set_title(run["policy"] + (" (invalid)" if run["faults"] else ""), weight="bold")
        column[-1].set_xlabel("seconds")
    for axes, row in zip(grid[:, 0], rows, strict=True):
        axes.set_ylabel(_ROW_TITLES[row])
        if row.startswith("wait"):
            axes.set_yscale("log")
        elif row == "ratio":
            k = max(phase["k"] for phase in tables.phases_of(runs[0]))
            axes.set_ylim(0, 1.1 * min(max(_peak(runs, row), 1.5 * k), 5 * k if kept else 50))
        elif row in ("rate", "loss", "marked"):
            axes.set_ylim(0, 1.1 * _peak(runs, row) or 0.01)
        else:
            axes.set_ylim(bottom=0, top=1.1 if row == "utilisation" else None)
        _scale(axes.yaxis, metrics.UNITS.get(row, "number"))
    return _svg(figure)


def distributions(runs: Sequence[Json], kept: list[str]) -> str:
    figure, grid = _grid(1, len(runs), 2.0, sharex=True, sharey=True)
    figure.subplots_adjust(wspace=0.05)
    for axes, run in zip(grid[0], runs, strict=True):
        for name, colour in _colours(run).items():
            shares, waits_s = _array(run["groups"][name]["wait_quantiles"]).T
            label = f"{name} ({run['groups'][name]['class']})"
            axes.plot(waits_s.clip(min=_LEAST_WAIT_S), shares, color=colour, label=label)
        for d_s in {phase["d_s"] for phase in tables.phases_of(run) if "d" in kept}:
            axes.axvline(d_s, label="d", **_ASKED)
        axes.set(xscale="log", xlabel="wait", ylim=(0, 1.03))
        axes.set_title(run["policy"], weight="bold")
    grid[0, 0].set_ylabel("packets that waited less")
    _scale(grid[0, 0].xaxis, "s")
    _scale(grid[0, 0].yaxis, "fraction")
    return _svg(figure)


def sweep(cases: Sequence[Json], rows: Sequence[Swept]) -> str:
    """Each quantity over the points of a sweep: the mean, with the range of the seeds."""
    figure, grid = _grid(len(rows), 1, 1.45, sharex=True)
    policies = list(dict.fromkeys(policy for case in cases for policy in case["policies"]))
    for axes, row in zip(grid[:, 0], rows, strict=True):
        for policy, by_point in row.spreads.items():
            spreads = [by_point.get(number, {}) for number in range(len(cases))]
            mean, low, high = (_array([s.get(k) for s in spreads]) for k in ("mean", "min", "max"))
            style: dict[str, Any] = {"marker": "o", "markersize": 3, "label": policy}
            style["color"] = f"C{policies.index(policy)}"
            axes.errorbar(range(len(cases)), mean, (mean - low, high - mean), **style)
        axes.set_ylabel(row.title.replace(" / ", " /\n"))
        axes.set_ylim(0, 1.1 * axes.get_ylim()[1])
        _scale(axes.yaxis, row.unit)
    points = ["\n".join(map(format_point, case["point"].values())) for case in cases]
    grid[-1, 0].set_xticks(range(len(cases)), points)
    grid[-1, 0].set_xlabel(", ".join(cases[0]["point"]))
    figure.subplots_adjust(bottom=(0.3 + 0.16 * len(cases[0]["point"])) / figure.get_figheight())
    return _svg(figure)
