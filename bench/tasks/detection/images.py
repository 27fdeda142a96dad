"""The images that a detector was scored on."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from bench.core.detection import Boxes, DetectionData, Sample
from bench.core.images import Image
from bench.datasets import strip_sim
from bench.datasets.loading import find_recorded_data
from bench.datasets.locating import shipped_card
from bench.datasets.published_copy import few_samples
from bench.records.schema import Record
from bench.records.scored_data import DataFinder
from bench.scoring.table import MatchTable

Reader = Callable[[str], Image]
"""From an image's name in the match table to its pixels."""


class ScoredImages(NamedTuple):
    read: Reader
    boxes: Mapping[str, Boxes]
    """The true ones, by image. Empty for the simulator, whose tables keep theirs."""

    def placed(self, table: MatchTable) -> MatchTable:
        """A published table, with the true boxes of these images back in their places."""
        if table.has_places:
            return table
        # In the stored type, so that a box is the same one in a published table and in a user's own.
        box = table.truths.box.copy()
        for image in np.flatnonzero(np.isin(table.images.name, list(self.boxes))):
            box[table.truths.image == image] = self.boxes[table.images.name[image]]
        return replace(table, truths=table.truths._replace(box=box))


def scored_images(finder: DataFinder, record: Record, names: Collection[str]) -> ScoredImages | None:
    """None if the data is gone or has changed, since boxes would then be drawn on the wrong steel."""
    if record.dataset.simulated:
        same = strip_sim.content(record.profile) == record.protocol.data
        return ScoredImages(partial(strip_sim.draw_frame, record.profile), {}) if same else None
    samples = published_samples(record, names) or _samples(finder, record)
    if not samples or not samples.keys() >= set(names):
        return None
    return ScoredImages(lambda name: samples[name].read(), {name: samples[name].boxes for name in names})


def published_samples(record: Record, names: Collection[str]) -> dict[str, Sample] | None:
    """The quick way, for a run on a named set of which this machine has the download."""
    card = shipped_card(record.dataset.name)
    if not card or card.content != record.protocol.data:
        return None
    return few_samples(card, names, record.protocol.classes, record.dataset.channels)


def recorded_data(finder: DataFinder, record: Record) -> DetectionData | None:
    """Of a run on real images. None if the data is gone or has changed."""
    load = partial(find_recorded_data, dataset=record.dataset.name, content=record.protocol.data)
    return finder.find(record, load)


def _samples(finder: DataFinder, record: Record) -> dict[str, Sample]:
    data = recorded_data(finder, record)
    return {sample.name: sample for sample in (*data.train, *data.val, *data.test)} if data else {}
