"""Training images, decoded once and then cropped straight from disk."""

import mmap
import tempfile
import threading
from collections.abc import Sequence

import numpy as np

from bench.core.detection import Sample
from bench.core.folders import cache
from bench.core.images import Image


class FrameStore:
    """Memory holds only the pages of the crop in hand, however large the data set is."""

    def __init__(self, samples: Sequence[Sample]) -> None:
        self.samples = samples
        # The file has no name, so not even a killed process leaves it behind.
        self.file = tempfile.TemporaryFile(dir=cache("scratch"))  # noqa: SIM115
        self.places: dict[int, tuple[int, tuple[int, ...]]] = {}
        self.end = 0
        self.lock = threading.Lock()

    def __getitem__(self, index: int) -> Image:
        if index not in self.places:
            self._append(index, self.samples[index].read())
        offset, shape = self.places[index]
        length = shape[0] * shape[1] * shape[2]
        pages = mmap.mmap(self.file.fileno(), length, offset=offset, access=mmap.ACCESS_READ)
        return np.frombuffer(pages, np.uint8).reshape(shape)

    def _append(self, index: int, image: Image) -> None:
        with self.lock:
            self.file.seek(self.end)
            self.file.write(np.ascontiguousarray(image).data)
            self.file.flush()
            self.places[index] = self.end, image.shape
            self.end += image.size + -image.size % mmap.ALLOCATIONGRANULARITY

    def close(self) -> None:
        self.file.close()
