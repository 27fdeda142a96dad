"""Images one at a time: the next is decoded while the model works, and no more are held."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor

from bench.core.errors import BadInput
from bench.core.images import Image, as_image, decode
from bench.datasets.progress import track
from bench.predicting.inputs import InputImage
from bench.records.schema import DataSummary


class ImageStream:
    def __init__(self, sources: Sequence[InputImage], data: DataSummary, tell: Callable[[str], None]) -> None:
        self.sources = sources
        self.unreadable: dict[int, str] = {}
        """Why, by the image's place in `sources`."""
        self._data, self.tell = data, tell

    def read(self, index: int) -> Image:
        """As the run's own images were read."""
        path = self.sources[index].path
        decoded = decode(path, grey=self._data.channels == 1)
        if decoded.pixels.dtype.itemsize > 1 and self._data.window is None:
            # Stretched to its own range, a clean frame's noise would look like defects.
            raise BadInput(
                f"{path}: it is deeper than 8 bits, and the run was trained on 8-bit images. "
                "Convert it as those were converted."
            )
        return as_image(decoded.pixels, self._data.channels, self._data.window)

    def skip(self, index: int, reason: str) -> None:
        self.unreadable[index] = reason
        self.tell(f"Skipped {reason}")

    def __iter__(self) -> Iterator[tuple[int, Image]]:
        total = len(self.sources)
        with ThreadPoolExecutor(1) as reader:
            coming = reader.submit(self.read, 0)
            for index in track(range(total), total, "Predicting"):
                current = coming
                if index + 1 < total:
                    coming = reader.submit(self.read, index + 1)
                try:
                    image = current.result()
                except BadInput as error:
                    self.skip(index, str(error))
                    continue
                yield index, image
        if len(self.unreadable) == total:
            raise BadInput("None of the images could be used.")
