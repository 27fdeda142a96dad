"""Image files in order. Those that show no steel are named, counted and left out."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from typing import Any

from bench.core.errors import BadInput
from bench.core.escaping import one_line
from bench.core.images import Image
from bench.datasets.progress import track
from bench.predicting.frames import UNREADABLE, UNUSABLE, BadFrame, read_frame
from bench.predicting.inputs import InputImage
from bench.predicting.read_ahead import read_ahead
from bench.records.schema import DataSummary


class ImageStream:
    def __init__(
        self,
        sources: Sequence[InputImage],
        data: DataSummary,
        tell: Callable[[str], None],
        check: bool = True,
    ) -> None:
        self.sources = sources
        self.bad: dict[int, BadFrame] = {}
        """By the image's place in `sources`."""
        self._data, self.tell, self._check = data, tell, check

    def read(self, index: int) -> Image:
        return read_frame(self.sources[index].path, self._data, self._check)

    def skip(self, index: int, reason: str, kind: str = UNUSABLE) -> None:
        self.bad[index] = BadFrame(reason, kind)  # A new one, since a traceback would hold the pixels.
        self.tell(one_line(f"Skipped {reason}"))

    def __iter__(self) -> Iterator[tuple[int, Image]]:
        total = len(self.sources)
        with closing(read_ahead(self.read, range(total))) as images:
            for index, image in enumerate(track(images, total, "Predicting")):
                if isinstance(fault := image.exception(), BadFrame):
                    self.skip(index, str(fault), fault.kind)
                else:
                    yield index, image.result()
        if sum(fault.kind in (UNREADABLE, UNUSABLE) for fault in self.bad.values()) == total:
            raise BadInput("None of the images could be used.")

    def summary(self) -> dict[str, Any]:
        """The bad frames, for a command's JSON."""
        named = {self.sources[index].name: fault for index, fault in self.bad.items()}
        return {
            "bad_frames": {name: str(fault) for name, fault in named.items()},
            "bad_frame_counts": dict(Counter(fault.kind for fault in named.values())),
            "unreadable": {name: str(fault) for name, fault in named.items() if fault.kind == UNREADABLE},
        }
