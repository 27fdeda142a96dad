"""Small SVG panels, drawn by matplotlib. Each is a picture of its own, so a narrow page can stack them."""

import io
import re
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, LogLocator, MaxNLocator, NullLocator
from matplotlib.transforms import Bbox
from numpy.typing import ArrayLike

from bench.reporting.figures.figure import PlotSeries

INK, GREY = "#1c2430", "#66707d"
STYLE: dict[Any, Any] = {
    "svg.fonttype": "none",
    "svg.hashsalt": "steel-bench",
    "text.parse_math": False,
    "font.size": 8.5,
    "text.color": INK,
    "axes.edgecolor": "#aab2bd",
    "axes.labelcolor": GREY,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.grid": True,
    "axes.axisbelow": True,
    "grid.color": "#e8ebef",
    "xtick.color": GREY,
    "ytick.color": GREY,
    "xtick.major.size": 0,
    "ytick.major.size": 0,
    "lines.linewidth": 1.4,
    "path.simplify_threshold": 0.4,
}
NO_METADATA = dict.fromkeys(("Creator", "Date", "Format", "Type"))
QUARTERS = range(0, 101, 25)
WIDEST_LINEAR_RANGE = 12
Curve = tuple[PlotSeries, ArrayLike, ArrayLike]
LABEL_PLACES = [(7, 3), (7, -10), (-7, 3), (-7, -10), (7, 13), (7, -20), (-7, 13), (-7, -20)]
"""Offsets in points at which a point's name is tried, in turn."""


@dataclass(frozen=True)
class Point:
    series: PlotSeries
    milliseconds: float
    score: float
    low: float | None
    high: float | None


@contextmanager
def _panel(width: float = 3.6, height: float = 2.5) -> Iterator[Axes]:
    # Fixed margins: a layout engine would draw everything twice.
    with (
        matplotlib.rc_context({**matplotlib.rcParamsDefault, **STYLE, "backend": "svg"}),
        warnings.catch_warnings(),
    ):
        warnings.filterwarnings(
            "ignore", "Glyph .* missing"
        )  # The browser draws the letters, in its own fonts.
        figure = Figure(figsize=(width, height), dpi=72)
        yield figure.add_axes((0.5 / width, 0.42 / height, 1 - 0.62 / width, 1 - 0.5 / height))


def _svg(axes: Axes) -> str:
    """The panel as an element of the page, less the ids and styles that would clash with its neighbours."""
    text = io.StringIO()
    assert isinstance(axes.figure, Figure)
    axes.figure.savefig(text, format="svg", transparent=True, metadata=NO_METADATA)
    svg = text.getvalue()
    svg = svg[svg.index("<svg") :]
    svg = re.sub(r'<g id="series-(\d+)">', r'<g data-series="\1">', svg)
    svg = re.sub(r'<g id="[^"]*">', "<g>", svg)
    svg = re.sub(r"<style.*?</style>", "", svg, flags=re.DOTALL)
    return re.sub(r"\s*\n\s*", " ", svg)


def precision_curves(lines: Sequence[Curve]) -> str:
    """In percent."""
    with _panel() as axes:
        _draw(axes, lines)
        axes.set(xlabel="Recall (%)", xlim=(0, 100), xticks=QUARTERS)
        axes.set(ylabel="Precision (%)", ylim=(0, 102), yticks=QUARTERS)
        return _svg(axes)


def loss_curves(lines: Sequence[Curve]) -> str:
    """On a log scale if the losses differ too much in size to share a linear one."""
    with _panel() as axes:
        _draw(axes, lines)
        axes.set(xlabel="Step", xlim=(0, None), ylabel="Loss")
        axes.xaxis.set_major_locator(MaxNLocator(4, steps=[1, 2, 5, 10], integer=True))
        least, most = axes.dataLim.intervaly
        if 0 < WIDEST_LINEAR_RANGE * least < most:
            axes.set_yscale("log")
            _plain_log_ticks(axes.yaxis, most / least)
        else:
            axes.set_ylim(min(0, least), None)
            axes.yaxis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10]))
        return _svg(axes)


def validation_curves(lines: Sequence[Curve], y_label: str) -> str:
    """In percent."""
    with _panel(4.6, 2.7) as axes:
        _draw(axes, lines, marker="o", markersize=2.5)
        axes.set(xlabel="Step", xlim=(0, None), ylabel=y_label, ylim=(0, 102), yticks=QUARTERS)
        axes.xaxis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10], integer=True))
        return _svg(axes)


def _draw(axes: Axes, lines: Sequence[Curve], **style: Any) -> None:
    for series, x, y in lines:
        line = "--" if series.dashed else "-"
        axes.plot(x, y, line, color=series.colour, gid=f"series-{series.number}", **style)


def _plain_log_ticks(axis: Axis, ratio: float) -> None:
    axis.set_major_locator(LogLocator(subs=(1, 2, 5) if ratio < 300 else (1,)))
    axis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:,g}"))
    axis.set_minor_locator(NullLocator())


def by_category(
    lines: Sequence[tuple[PlotSeries, ArrayLike]], categories: Sequence[str], y_label: str
) -> str:
    """A bar for each series in each category, in percent."""
    with _panel(4.6, 2.7) as axes:
        width = 0.84 / len(lines)
        for place, (series, values) in enumerate(lines):
            x = np.arange(len(categories)) - 0.42 + width * (place + 0.5)
            bars = axes.vlines(x, 0, values, series.colour, linewidth=min(width * 250 / len(categories), 22))
            bars.set(gid=f"series-{series.number}", alpha=0.55 if series.dashed else 1)
        axes.set(xticks=range(len(categories)), xticklabels=categories, xlim=(-0.5, len(categories) - 0.5))
        axes.set(ylabel=y_label, ylim=(0, 102), yticks=QUARTERS)
        axes.grid(axis="x", visible=False)
        return _svg(axes)


def pareto(points: Sequence[Point], front: Sequence[Point], y_label: str) -> str:
    """Score in percent against latency, with steps through the front."""
    with _panel(4.6, 3.2) as axes:
        times = [point.milliseconds for point in points]
        left, right = min(times) / 1.6, max(times) * 2
        axes.set(xscale="log", xlim=(left, right), xlabel="Latency, p50 (ms)", ylabel=y_label)
        _plain_log_ticks(axes.xaxis, right / left)
        axes.margins(y=0.1)
        steps = [(point.milliseconds, point.score) for point in front] + [(right, front[-1].score)]
        axes.step(*zip(*steps, strict=True), where="post", color="#aab2bd", linewidth=1, linestyle="--")
        for point in points:
            x, colour = point.milliseconds, point.series.colour
            if point.low is not None and point.high is not None:
                axes.plot([x, x], [point.low, point.high], color=colour, alpha=0.45)
            face = colour if point in front else "white"
            axes.plot(x, point.score, "o", color=colour, markerfacecolor=face, markeredgewidth=1.4, zorder=3)
        _name_points(axes, points)
        return _svg(axes)


def _name_points(axes: Axes, points: Sequence[Point]) -> None:
    """Puts each name where it covers least of the points and the names before it."""
    axes.set_ylim(axes.get_ylim())
    centres = axes.transData.transform([(point.milliseconds, point.score) for point in points])
    taken = [Bbox.from_bounds(x - 4, y - 4, 8, 8) for x, y in centres]
    for point, (x, y) in zip(points, centres, strict=True):
        width = 4.7 * len(point.series.name)
        boxes = {
            (dx, dy): Bbox.from_bounds(x + dx - (width if dx < 0 else 0), y + dy - 1, width, 9)
            for dx, dy in LABEL_PLACES
        }
        costs = {
            place: box.count_overlaps(taken) + 2 * (box.x0 < axes.bbox.x0 or box.x1 > axes.figure.bbox.x1)
            for place, box in boxes.items()
        }
        place = min(costs, key=costs.__getitem__)
        taken.append(boxes[place])
        axes.annotate(
            point.series.name,
            (point.milliseconds, point.score),
            place,
            textcoords="offset points",
            ha="right" if place[0] < 0 else "left",
            color=point.series.colour,
        )
