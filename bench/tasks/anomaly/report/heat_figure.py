"""The heat maps of a row's surest finds, its worst misses and its worst false positives."""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np

from bench.core.detection import Sample
from bench.core.images import Image
from bench.datasets.locating import shipped_card
from bench.leaderboard.boards import UNRANKED_PROFILE
from bench.records.schema import VALIDATION, Record
from bench.records.scored_data import DataFinder
from bench.reporting.board_view import RowView
from bench.reporting.figures.figure import NO_PICTURES, Figure, Panel, data_uri
from bench.tasks.anomaly.data import load_anomaly_data
from bench.tasks.anomaly.heat_maps import KEY, overlay
from bench.tasks.anomaly.score_table import ScoreTable
from bench.tasks.detection.images import published_samples, scored_images

LONGEST_SIDE, BLANK_SIDE, BLANK = 640, 192, 90
CHOICE = "The defective images that score highest and lowest, then the good ones that score highest."
OUTLINE = 'fill="none" stroke="#3ddc84" stroke-width="1.5" vector-effect="non-scaling-stroke"'
Labelled = tuple[Image, list[list[float]]]


def heat_figures(entry: RowView, finder: DataFinder | None) -> Iterator[Figure | str]:
    """Without a finder, the maps are drawn on grey."""
    run = entry.row.runs[0]
    table = ScoreTable.load(run.table())
    if not table.heat:
        yield f"{entry.label} has no heat maps."
        return
    pictures = _pictures(finder, run.record, table.names[list(table.heat)].tolist()) if finder else None
    if finder and not pictures:
        yield NO_PICTURES
    limit = run.record.evaluations[VALIDATION].metrics["score_scale"]["threshold"]
    panels = []
    for row in sorted(table.heat, key=lambda row: (not table.defective[row], -table.scores[row])):
        truth = ", ".join(table.classes[table.holds[row]]) or "good"
        verdict = ("passed", "false positive", "missed", "found")[
            2 * table.defective[row] + (table.scores[row] > limit)
        ]
        picture = _picture(table, row, pictures(str(table.names[row])) if pictures else None)
        panels.append(Panel(picture, caption=f"{truth}: {verdict}, with a score of {table.scores[row]:.3g}"))
    outlines = " Green boxes are the true defects." * any(OUTLINE in panel.svg for panel in panels)
    caption = f"{CHOICE} The threshold is {limit:.3g}. {KEY}{outlines}"
    yield Figure("maps", f"Heat maps of {entry.label}", caption, panels)


def _pictures(
    finder: DataFinder, record: Record, names: list[str]
) -> Callable[[str], Labelled | None] | None:
    """From an image's name to its pixels and boxes. None if the data is gone or has changed."""
    if record.dataset.simulated and record.profile != UNRANKED_PROFILE:
        # Only the frames that are shown are drawn, since a whole split takes minutes.
        scored = scored_images(finder, record, names)
        return scored and (lambda name: (scored.read(name), []))
    if not (samples := published_samples(record, names) or _samples(finder, record)):
        return None
    return lambda name: (samples[name].read(), samples[name].boxes.tolist()) if name in samples else None


def _samples(finder: DataFinder, record: Record) -> dict[str, Sample]:
    # The record's name for its data may choose one of our cards, and is never taken for a path.
    cards = [record.dataset.name, None] if shipped_card(record.dataset.name) else [None]
    loads = (partial(load_anomaly_data, dataset=card, profile=record.profile, keep=False) for card in cards)
    data = next(filter(None, (finder.find(record, load) for load in loads)), None)
    return {sample.name: sample for sample in (*data.train, *data.val, *data.test)} if data else {}


def _picture(table: ScoreTable, row: int, labelled: Labelled | None) -> str:
    height, width = table.shapes[row].tolist()
    blank = tuple(max(1, BLANK_SIDE * length // max(height, width)) for length in (height, width))
    image, boxes = labelled or (np.full((*blank, 1), BLANK, np.uint8), [])
    uri = data_uri(np.asarray(overlay(image, table.heat[row])), LONGEST_SIDE)
    outlines = "".join(
        f'<rect x="{left:g}" y="{top:g}" width="{right - left:g}" height="{bottom - top:g}" {OUTLINE}/>'
        for left, top, right, bottom in boxes
        if (right - left, bottom - top) != (width, height)
    )
    return (
        f'<svg role="img" aria-label="Heat map" viewBox="0 0 {width} {height}">'
        f'<image width="{width}" height="{height}" href="{uri}"/>{outlines}</svg>'
    )
