"""How training went: the validation curve, the losses of Luo's Figures 6 and 7, and every model's total."""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np
from numpy.typing import NDArray

from bench.reporting.board_view import RowView
from bench.reporting.figures import plots
from bench.reporting.figures.figure import Figure, Panel, PlotSeries
from bench.tasks.registry import task_named

PANELS = {
    "RoI head, as Luo's Figure 6": ("roi_cls", "roi_box"),
    "RPN, as Luo's Figure 7": ("rpn_cls", "rpn_box"),
    "Total": ("total",),
}
MOST_POINTS = 60


def validation_figures(series: Mapping[RowView, PlotSeries]) -> Iterator[Figure]:
    """Curves that were measured on different samples get a panel each."""
    by_samples: dict[str, list[plots.Curve]] = {}
    for entry, one in series.items():
        record = entry.row.runs[0].record
        if (curve := record.validation_curve) and len(curve.step) == len(curve.score):
            by_samples.setdefault(curve.measured_on, []).append(
                (one, curve.step, 100 * np.array(curve.score))
            )
    if by_samples:
        task = task_named(record.task)
        label = f"{task.score_name(task.headline)} (%)"
        panels = [
            Panel(plots.validation_curves(lines, label), f"On {on}") for on, lines in by_samples.items()
        ]
        caption = (
            "The model is scored on a small, fixed part of the validation split, with its averaged weights "
            "if it keeps any. Read whether a curve still rises. Its height is no estimate of the test score."
        )
        drawn = sorted(
            (line[0] for lines in by_samples.values() for line in lines), key=lambda one: one.number
        )
        yield Figure("large_panels", "Validation during training", caption, panels, drawn)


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
