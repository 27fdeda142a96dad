"""From a record back to the images that it was scored on, where they are still at hand."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import partial

import numpy as np

from bench.cards.suites import suite_cards
from bench.core.detection import DetectionData
from bench.core.errors import BadInput
from bench.core.images import Image
from bench.datasets import strip_sim
from bench.datasets.loading import load_detection_data, load_named_or_path
from bench.records.schema import Record
from bench.scoring.table import MatchTable

Reader = Callable[[str], Image]
"""From an image's name in the match table to its pixels."""


class ImageFinder:
    """Boards of one data set share one reading of it."""

    def __init__(self) -> None:
        self._data: dict[str, DetectionData] = {}

    def reader(self, record: Record, names: Iterable[str]) -> Reader | None:
        """None if the data is gone or has changed, since boxes would then be drawn on the wrong steel."""
        try:
            if record.dataset.simulated:
                same = strip_sim.content(record.profile) == record.protocol.data
                return partial(strip_sim.draw_frame, record.profile) if same else None
            data = self._data.get(record.protocol.data) or _load(record)
        except (BadInput, OSError):
            return None
        if data.content != record.protocol.data:
            return None
        self._data[data.content] = data
        samples = {sample.name: sample for sample in (*data.train, *data.val, *data.test)}
        return (lambda name: samples[name].read()) if samples.keys() >= set(names) else None

    def placed(self, record: Record, table: MatchTable) -> MatchTable:
        """A published table with its true boxes back in their places, once `reader` has found its data."""
        if table.has_places:
            return table
        boxes = {sample.name: sample.boxes for sample in self._data[record.protocol.data].test}
        box = np.concatenate([boxes[name] for name in table.images.name.tolist()])
        # As stored, so that a defect is the same one in a published table and in a user's own.
        truths = table.truths._replace(box=box.astype(table.truths.box.dtype))
        return replace(table, truths=truths, neighbours=None)


def _load(record: Record) -> DetectionData:
    source = record.dataset.source or record.dataset.name
    suite = suite_cards().get(record.suite)
    return load_detection_data(suite, source, record.profile) if suite else load_named_or_path(source)
