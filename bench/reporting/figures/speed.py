"""Score against latency, with the Pareto front."""

from collections.abc import Iterator, Sequence

from bench.reporting.board_view import BoardView, RowView
from bench.reporting.figures import plots
from bench.reporting.figures.figure import Panel, PlotSeries
from bench.reporting.figures.palette import Palette


def pareto_front(entries: Sequence[RowView]) -> list[RowView]:
    """From the fastest up, the rows that score higher than every faster one."""
    front: list[RowView] = []
    for entry in sorted(entries, key=lambda entry: (entry.latency, -entry.score.value)):
        if not front or entry.score.value > front[-1].score.value:
            front.append(entry)
    return front


def speed_panels(view: BoardView, palette: Palette) -> Iterator[Panel]:
    """One for each machine that timed several rows."""
    for machine in view.machines:
        timed = [entry for entry in view.contenders if entry.latency and entry.machine == machine]
        if len(timed) < 2:
            continue
        front = pareto_front(timed)
        series = palette.series([*front, *(entry for entry in timed if entry not in front)])
        points = {entry: _point(entry, one) for entry, one in series.items()}
        svg = plots.pareto(
            list(points.values()), [points[e] for e in front if e in points], f"{view.contest} (%)"
        )
        left_out = f" The front and the best others: {len(points)} of {len(timed)} rows."
        yield Panel(svg, view.title, f"On {machine}.{left_out if len(points) < len(timed) else ''}")


def _point(entry: RowView, series: PlotSeries) -> plots.Point:
    value, low, high, _ = entry.score
    return plots.Point(series, entry.latency or 0, 100 * value, low and 100 * low, high and 100 * high)
