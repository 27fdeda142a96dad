"""All the figures of one board."""

from typing import NamedTuple

from bench.records.scored_data import DataFinder
from bench.reporting.board_view import BoardView
from bench.reporting.figures.figure import Figure
from bench.reporting.figures.losses import loss_figures
from bench.reporting.figures.palette import Palette


class Diagnostics(NamedTuple):
    title: str
    notes: list[str]
    figures: list[Figure]


def diagnostics(view: BoardView, palette: Palette, finder: DataFinder | None) -> Diagnostics:
    """Without a finder, no image is read."""
    notes = []
    entries = view.contenders
    series = palette.series(entries)
    if len(series) < len(entries):
        notes.append(f"The best {len(series)} of {len(entries):,} rows.")
    if any(len(entry.row.runs) > 1 for entry in series):
        notes.append("A row of several seeds is shown by its first.")
    if finder and not finder.may_show(view.record):
        finder = None
        notes.append("This is your own data, so the page holds no picture of it unless --images is given.")
    own = view.figures(series, finder)
    notes += [note for note in own if isinstance(note, str)]
    figures = [figure for figure in own if isinstance(figure, Figure)]
    return Diagnostics(view.title, notes, [*figures, *loss_figures(series)])
