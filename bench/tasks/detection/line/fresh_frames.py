"""Which of the user's frames are strip that neither the model nor this check has seen."""

import zlib
from collections.abc import Iterator

from bench.core.images import Image
from bench.datasets.progress import track
from bench.predicting.stream import ImageStream
from bench.records.schema import Record
from bench.records.scored_data import DataFinder
from bench.tasks.detection.images import recorded_data

REPEATED, TRAINED_ON = "repeated", "trained on"
Checksum = tuple[int, int]


def training_frames(record: Record) -> dict[Checksum, str] | None:
    """The names of the run's training images that have no defect. None if its data is not found."""
    if record.dataset.simulated:
        return {}
    if (data := recorded_data(DataFinder(), record)) is None:
        return None
    clean = [sample for sample in data.train if not len(sample.labels)]
    return {_checksum(sample.read()): sample.name for sample in track(clean, len(clean), "Reading images")}


def fresh_frames(stream: ImageStream, training: dict[Checksum, str]) -> Iterator[tuple[int, Image]]:
    """A copy or a frozen camera would pass for more strip, and a model has learnt to pass its own images."""
    seen: dict[Checksum, int] = {}
    for index, image in stream:
        checksum, path = _checksum(image), stream.sources[index].path
        if checksum in training:
            stream.skip(index, f"{path}: the run was trained on it, as {training[checksum]}.", TRAINED_ON)
        elif (first := seen.setdefault(checksum, index)) != index:
            stream.skip(index, f"{path}: it repeats {stream.sources[first].name}, pixel for pixel.", REPEATED)
        else:
            yield index, image


def _checksum(image: Image) -> Checksum:
    return zlib.crc32(image.data), zlib.adler32(image[0].data)
