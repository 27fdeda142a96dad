"""Training losses: those of Luo's Figures 6 and 7, and every model's total."""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np
from numpy.typing import NDArray

from bench.reporting.board_view import RowView
from bench.reporting.figures import plots
from bench.reporting.figures.figure import Figure, Panel, PlotSeries

PANELS = {
    "RoI head, as Luo's Figure 6": ("roi_cls", "roi_box"),
    "RPN, as Luo's Figure 7": ("rpn_cls", "rpn_box"),
    "Total": ("total",),
}
MOST_POINTS = 60


def loss_figures(series: Mapping[RowView, PlotSeries]) -> Iterator[Figure]:
    panels = []
    drawn: dict[int, PlotSeries] = {}
    for title, names in PANELS.items():
        lines = [
            (one, *history)
            for entry, one in series.items()
            if (history := summed(entry.row.runs[0].record.losses, names))
        ]
        if lines:
            panels.append(Panel(plots.loss_curves(lines), title))
            drawn |= {line[0].number: line[0] for line in lines}
    if panels:
        caption = (
            "Each model has its own loss function, so compare the curves' shapes rather than their heights."
        )
        yield Figure("panels", "Training loss", caption, panels, [drawn[number] for number in sorted(drawn)])


def summed(
    losses: Mapping[str, Sequence[float]], names: Sequence[str]
) -> tuple[NDArray[np.floating], NDArray[np.floating]] | None:
    """Steps and the sum of these losses, averaged over equal spans if there are many."""
    steps = losses.get("step", ())
    if len(steps) < 2 or any(len(losses.get(name, ())) != len(steps) for name in names):
        return None
    history = np.array([steps, np.sum([losses[name] for name in names], axis=0)])
    spans = np.array_split(history, min(MOST_POINTS, len(steps)), axis=1)
    x, y = np.array([span.mean(axis=1) for span in spans]).T
    return x, y
