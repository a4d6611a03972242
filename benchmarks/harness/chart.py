"""The chart: how near each method comes to the bound, and how runplan's cost grows."""

from pathlib import Path

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import NullFormatter, PercentFormatter, StrMethodFormatter

from benchmarks.harness.results import RUNPLAN, Row
from benchmarks.harness.tables import NAMES

_MARKS = {
    "cp-sat": ("#999999", "X"),
    "priority": ("#e69f00", "s"),
    "greedy": ("#009e73", "^"),
    RUNPLAN: ("#0072b2", "o"),
}
_LOWEST_SHARE = 0.5
_STYLE = {
    "svg.fonttype": "none",
    "svg.hashsalt": "runplan",  # The same figures then give the same file.
    "font.size": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.grid": True,
    "axes.axisbelow": True,
    "grid.color": "#e6e6e6",
}


def draw_chart(campaigns: list[Row], scaling: list[Row], path: Path) -> None:
    with matplotlib.rc_context(_STYLE):
        figure = Figure(figsize=(9, 4.8), layout="constrained")
        panels = figure.subplot_mosaic("ST;SM", width_ratios=[3, 2])
        _draw_shares(panels["S"], campaigns)
        _draw_growth(panels["T"], scaling, "seconds", "Wall time, seconds")
        _draw_growth(panels["M"], scaling, "megabytes", "Peak memory, MB")
        panels["M"].set_xlabel("candidate runs")
        handles, labels = panels["S"].get_legend_handles_labels()
        figure.legend(handles, labels, loc="outside upper center", ncols=4, frameon=False)
        figure.savefig(path, metadata={"Date": None, "Creator": None})


def _draw_shares(axes: Axes, rows: list[Row]) -> None:
    for lane, (method, (colour, marker)) in enumerate(_MARKS.items()):
        ran = [(line, row) for line, row in enumerate(rows) if method in row.outcomes]
        shares = [max(_LOWEST_SHARE, row.score(method) / row.known["bound"]) for _, row in ran]
        lines = [line + 0.15 * (1.5 - lane) for line, _ in ran]
        axes.scatter(shares, lines, s=24, c=colour, marker=marker, label=NAMES[method])
    axes.set_yticks(range(len(rows)), [row.instance for row in rows])
    axes.invert_yaxis()
    axes.set_xlim(_LOWEST_SHARE - 0.02, 1.02)
    axes.xaxis.set_major_formatter(PercentFormatter(1))
    axes.set_xlabel(f"less than {_LOWEST_SHARE:.0%} is drawn at {_LOWEST_SHARE:.0%}")
    axes.set_title("Score as a share of the reference bound", loc="left")


def _draw_growth(axes: Axes, rows: list[Row], figure: str, title: str) -> None:
    for method, (colour, marker) in _MARKS.items():
        ran = [row for row in rows if method in row.outcomes]
        sizes = [row.known["candidate_runs"] for row in ran]
        values = [getattr(row.outcomes[method], figure) for row in ran]
        axes.plot(sizes, values, color=colour, marker=marker, markersize=4)
    axes.set(xscale="log", xlim=(100, None), ylim=(0, None))
    axes.xaxis.set_major_formatter(StrMethodFormatter("{x:,.0f}"))
    axes.xaxis.set_minor_formatter(NullFormatter())
    axes.set_title(title, loc="left")
