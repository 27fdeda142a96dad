"""Score against latency, with the Pareto front."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace

from bench.leaderboard.rows import OPEN
from bench.reporting.board_view import BoardView, RowView
from bench.reporting.content.overall import OverallView
from bench.reporting.figures import plots
from bench.reporting.figures.figure import Panel, PlotSeries
from bench.reporting.figures.palette import Palette
from bench.reporting.figures.plots import Point

MOST_POINTS = 16
OTHER_RUNTIME = "\N{DAGGER}"
FRONT = "Filled: none is both faster and better."


def pareto_front(points: Sequence[Point]) -> list[Point]:
    """From the fastest up, those that score higher than every faster one."""
    front: list[Point] = []
    for point in sorted(points, key=lambda point: (point.milliseconds, -point.score)):
        if not front or point.score > front[-1].score:
            front.append(point)
    return front


def speed_panels(view: BoardView, palette: Palette) -> Iterator[Panel]:
    """One for each machine that timed several rows. The front is that of the board's first race."""
    finalists = view.finalists
    for machine in view.machines:
        timed = [entry for entry in view.showcase if entry.latency and entry.machine == machine]
        if len(timed) < 2:
            continue
        points = {
            entry: _marked(
                _point(entry, palette.of(entry, number, _short_name(entry, timed))),
                view.on_other_runtime(entry),
            )
            for number, entry in enumerate(timed)
        }
        rivals = [point for entry, point in points.items() if entry in finalists]
        apart = "Rows that are ranked apart are never filled." * (0 < len(rivals) < len(timed))
        title = "Accuracy against latency" + f" on {machine}" * (len(view.machines) > 1)
        yield _panel(list(points.values()), rivals, title, f"{view.contest} (%)", apart)


def overall_panel(view: OverallView, palette: Palette) -> Panel | None:
    """Of the models that have a place, and a time from the same machines."""
    points = [
        _marked(
            Point(palette.of(view.entry(one), number, view.entry(one).name), one.latency, 100 * one.score),
            bool(view.latency_marks(one)),
        )
        for number, one in enumerate(view.overall.standings)
        if one.placed and one.comparable and one.latency
    ]
    return _panel(points, points, "", f"Mean {view.measure} (%)") if len(points) > 1 else None


def _short_name(entry: RowView, among: Sequence[RowView]) -> str:
    """Marks crowd a plot, so only a namesake keeps all of its own."""
    if sum(other.name == entry.name for other in among) > 1:
        return entry.label
    return f"{entry.name} ({OPEN})" if OPEN in entry.tags else entry.name


def _point(entry: RowView, series: PlotSeries) -> Point:
    value, low, high, _ = entry.score
    return Point(series, entry.latency or 0, 100 * value, low and 100 * low, high and 100 * high)


def _marked(point: Point, other_runtime: bool) -> Point:
    return _named(point, point.series.name + OTHER_RUNTIME * other_runtime)


def _named(point: Point, name: str) -> Point:
    return replace(point, series=replace(point.series, name=name))


def _panel(
    points: Sequence[Point], rivals: Sequence[Point], title: str, y_label: str, note: str = ""
) -> Panel:
    """`rivals` are the points that may lie on the front."""
    front = pareto_front(rivals or points)
    shown = [*front, *(point for point in points if point not in front)][:MOST_POINTS]
    trunk = _shared_trunk(shown)
    short = [_named(point, point.series.name.replace(trunk, "")) for point in shown]
    sentences = [
        FRONT,
        note,
        f"{OTHER_RUNTIME}Another runtime." * any(OTHER_RUNTIME in point.series.name for point in shown),
        f'Names leave out "{trunk.strip()}".' * bool(trunk),
        f"The front and the best others: {len(shown)} of {len(points)} rows." * (len(shown) < len(points)),
    ]
    return Panel(plots.pareto(short, short[: len(front)], y_label), title, " ".join(filter(None, sentences)))


def _shared_trunk(points: Sequence[Point]) -> str:
    """Such as " on ResNet-18", if several names hold it."""
    words = (point.series.name.rstrip(OTHER_RUNTIME).partition(" on ")[2].split() for point in points)
    counts = Counter(f" on {rest[0]}" for rest in words if rest)
    return next((trunk for trunk, count in counts.items() if count > 1), "")
