"""Plots as SVG. Marks are placed in percent, so a plot fills any width while its letters keep their size."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from bench.reporting.figures.axes import Axis, linear_axis, log_axis, percent_axis
from bench.reporting.figures.figure import PlotSeries
from bench.reporting.templates import render

WIDEST_LINEAR_RANGE = 12
Curve = tuple[PlotSeries, ArrayLike, ArrayLike]
FRONT = PlotSeries(-1, "Pareto front", "#aab2bd", dashed=True)
# In pixels: the plot on a phone, where names are most crowded, and a letter of a name.
NARROWEST, LOWEST, LETTER_WIDTH, LETTER_HEIGHT = 320, 230, 6.4, 12
NAME_PLACES = [(side, rise) for rise in (0, -10, 10, -20, 20, -31, 31) for side in (8, -8)]
"""Offsets in pixels at which a point's name is tried, in turn."""


@dataclass(frozen=True)
class Point:
    series: PlotSeries
    milliseconds: float
    score: float
    low: float | None = None
    high: float | None = None


def line_plot(lines: Sequence[Curve], x: Axis, y: Axis) -> str:
    return _plot(x, y, lines=[(series, _path(x, y, across, up)) for series, across, up in lines])


def precision_curves(lines: Sequence[Curve]) -> str:
    """In percent."""
    return line_plot(lines, percent_axis("Recall (%)"), percent_axis("Precision (%)"))


def loss_curves(lines: Sequence[Curve]) -> str:
    """On a log scale if the losses differ too much in size to share a linear one."""
    losses = np.concatenate([np.ravel(values) for _, _, values in lines])
    least, most = float(losses.min()), float(losses.max())
    wide = 0 < WIDEST_LINEAR_RANGE * least < most
    y = log_axis("Loss", least / 1.2, most * 1.2) if wide else linear_axis("Loss", min(0, least), 1.05 * most)
    return line_plot(lines, _step_axis(lines), y)


def validation_curves(lines: Sequence[Curve], y_label: str) -> str:
    """In percent."""
    return line_plot(lines, _step_axis(lines), percent_axis(y_label))


def by_category(
    lines: Sequence[tuple[PlotSeries, ArrayLike]], categories: Sequence[str], y_label: str
) -> str:
    """A bar for each series in each category, in percent."""
    x = Axis("", -0.5, len(categories) - 0.5, list(enumerate(categories)))
    width = 0.84 / len(lines)
    bars = [
        (series, x.place(category - 0.42 + width * place), 90 * width / len(categories), height)
        for place, (series, heights) in enumerate(lines)
        for category, height in enumerate(np.ravel(heights))
    ]
    return _plot(x, percent_axis(y_label), bars=bars)


def pareto(points: Sequence[Point], front: Sequence[Point], y_label: str) -> str:
    """Score in percent against latency, with steps through the front."""
    times = [point.milliseconds for point in points]
    ends = [end for point in points for end in (point.score, point.low, point.high) if end is not None]
    margin = 0.08 * (max(ends) - min(ends)) or 1
    x = log_axis("Latency, p50 (ms)", min(times) / 1.8, max(times) * 2.2)
    y = linear_axis(y_label, max(min(ends) - margin, 0), min(max(ends) + margin, 100))
    corners = np.repeat([*(point.milliseconds for point in front), x.high], 2)[1:-1]
    steps = _path(x, y, corners, np.repeat([point.score for point in front], 2))
    marks = [
        (point, point in front, *name) for point, name in zip(points, _place_names(points, x, y), strict=True)
    ]
    return _plot(x, y, lines=[(FRONT, steps)], points=marks)


def _plot(x: Axis, y: Axis, **marks: object) -> str:
    return render("plot.html", x=x, y=y, **{"lines": (), "bars": (), "points": ()} | marks)


def _step_axis(lines: Sequence[Curve]) -> Axis:
    return linear_axis("Step", 0, max(float(np.asarray(steps).max(initial=0)) for _, steps, _ in lines))


def _path(x: Axis, y: Axis, across: ArrayLike, up: ArrayLike) -> str:
    """In thousandths of the plot, less the inner points of level stretches."""
    points = np.round(10 * np.array([x.place(across), 100 - y.place(up)])).T
    points = points[np.isfinite(points).all(axis=1)].astype(int)
    kept = np.ones(len(points), bool)
    kept[1:-1] = (points[1:-1, 1] != points[:-2, 1]) | (points[1:-1, 1] != points[2:, 1])
    return " ".join(map(str, points[kept].ravel().tolist()))


def _place_names(points: Sequence[Point], x: Axis, y: Axis) -> list[tuple[int, int]]:
    """For each name, the offset at which it covers least of the points and of the names before it."""
    across = x.place([point.milliseconds for point in points]) * NARROWEST / 100
    down = (100 - y.place([point.score for point in points])) * LOWEST / 100
    taken = np.array([across - 5, down - 5, across + 5, down + 5]).T
    sides, rises = np.array(NAME_PLACES).T
    places = []
    for point, centre, level in zip(points, across, down, strict=True):
        width = LETTER_WIDTH * len(point.series.name)
        left, top = centre + sides - width * (sides < 0), level + rises - LETTER_HEIGHT / 2
        boxes = np.array([left, top, left + width, top + LETTER_HEIGHT]).T
        shared = np.minimum(boxes[:, None, 2:], taken[:, 2:]) - np.maximum(boxes[:, None, :2], taken[:, :2])
        outside = np.maximum(-left, 0) + np.maximum(left + width - NARROWEST, 0)
        best = int(np.argmin(shared.clip(0).prod(axis=2).sum(axis=1) + 2 * LETTER_HEIGHT * outside))
        taken = np.vstack([taken, boxes[best]])
        places.append(NAME_PLACES[best])
    return places
