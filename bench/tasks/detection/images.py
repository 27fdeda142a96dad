"""The images that a detector was scored on."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import partial

import numpy as np

from bench.core.detection import DetectionData, Sample
from bench.core.images import Image
from bench.datasets import strip_sim
from bench.datasets.loading import find_recorded_data
from bench.records.schema import Record
from bench.records.scored_data import DataFinder
from bench.scoring.table import MatchTable

Reader = Callable[[str], Image]
"""From an image's name in the match table to its pixels."""


def image_reader(finder: DataFinder, record: Record, names: Iterable[str]) -> Reader | None:
    """None if the data is gone or has changed, since boxes would then be drawn on the wrong steel."""
    if record.dataset.simulated:
        same = strip_sim.content(record.profile) == record.protocol.data
        return partial(strip_sim.draw_frame, record.profile) if same else None
    samples = _samples(finder, record)
    return (lambda name: samples[name].read()) if samples.keys() >= set(names) else None


def placed(finder: DataFinder, record: Record, table: MatchTable) -> MatchTable:
    """A published table with its true boxes back in their places, once `image_reader` has found its data."""
    if table.has_places:
        return table
    samples = _samples(finder, record)
    box = np.concatenate([samples[name].boxes for name in table.images.name.tolist()])
    # As stored, so that a defect is the same one in a published table and in a user's own.
    truths = table.truths._replace(box=box.astype(table.truths.box.dtype))
    return replace(table, truths=truths, neighbours=None)


def recorded_data(finder: DataFinder, record: Record) -> DetectionData | None:
    """Of a run on real images. None if the data is gone or has changed."""
    load = partial(find_recorded_data, dataset=record.dataset.name, content=record.protocol.data)
    return finder.find(record, load)


def _samples(finder: DataFinder, record: Record) -> dict[str, Sample]:
    data = recorded_data(finder, record)
    return {sample.name: sample for sample in (*data.train, *data.val, *data.test)} if data else {}
