"""All the figures of one board."""

from typing import NamedTuple

from bench.records.images import ImageFinder
from bench.records.store import MATCHES
from bench.records.strips import scored_strips
from bench.reporting.board_view import Standing, metric
from bench.reporting.content.advice import contenders
from bench.reporting.content.sequence import training_set
from bench.reporting.figures.crops import crop_figures
from bench.reporting.figures.detection import curve_figure, error_figures
from bench.reporting.figures.figure import Figure
from bench.reporting.figures.losses import loss_figures
from bench.reporting.figures.palette import Palette
from bench.reporting.figures.strips import strip_figures
from bench.scoring.diagnosis import Diagnosis
from bench.scoring.table import MatchTable

NO_PICTURES = "There are no pictures, since the data that was scored is not on this machine, or has changed."


class Diagnostics(NamedTuple):
    title: str
    notes: list[str]
    figures: list[Figure]


def diagnostics(standing: Standing, palette: Palette, finder: ImageFinder | None) -> Diagnostics:
    """Without a finder, no image is read."""
    notes = []
    entries = contenders(standing)
    series = palette.series(entries)
    if len(series) < len(entries):
        notes.append(f"The best {len(series)} of {len(entries):,} rows.")
    if any(len(entry.row.runs) > 1 for entry in series):
        notes.append("A row of several seeds is shown by its first.")

    figures: list[Figure] = []
    if standing.detects:
        tables = {entry: MatchTable.load(entry.row.runs[0].folder / MATCHES) for entry in series}
        diagnoses = {
            entry: Diagnosis(table, threshold)
            for entry, table in tables.items()
            if (threshold := metric(entry.row.runs[0].record, "threshold")) is not None
        }
        if lacking := [entry.label for entry in tables if entry not in diagnoses]:
            notes.append(f"No threshold from validation, so no errors or pictures: {', '.join(lacking)}.")
        figures += [curve_figure(standing, series, tables), *loss_figures(series)]
        if diagnoses:
            figures += error_figures(standing, series, diagnoses)
        if diagnoses and finder:
            read = finder.reader(standing.record, tables[entries[0]].images.name.tolist())
            if read:
                placed = {
                    entry: Diagnosis(finder.placed(standing.record, each.table), each.threshold)
                    for entry, each in diagnoses.items()
                }
                figures += crop_figures(placed, read)
            else:
                notes.append(NO_PICTURES)
    else:
        pixels = scored_strips(standing.record) if finder else None
        notes += [NO_PICTURES] if finder and not pixels else []
        notes.append(f"Losses are of the rows trained on {training_set(entries[0])}.")
        figures += [*strip_figures(standing, pixels), *loss_figures(series)]
    return Diagnostics(standing.title, notes, figures)
