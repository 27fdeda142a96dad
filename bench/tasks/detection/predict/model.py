"""What `bench.load` returns for a detector."""

import math
from collections.abc import Iterable, Iterator
from contextlib import closing
from typing import Any

import numpy as np

from bench.adapters.protocol import Setup
from bench.core.detection import Detections
from bench.core.errors import BadInput
from bench.core.images import Image
from bench.periods.detections import Scale
from bench.predicting.frames import UNREADABLE, BadFrame, Frame, copied, is_one_frame
from bench.predicting.model import Model
from bench.predicting.read_ahead import read_ahead
from bench.records.store import Run
from bench.scoring.alarm_budget import Floats
from bench.tasks.detection.operating_point import FALLBACK, NO_THRESHOLD, OperatingPoint, operating_point
from bench.tasks.detection.outputs import checked_detections
from bench.tasks.detection.predict.following import CoilFollower, Event


class DetectorModel(Model):
    """Finds defects in single images, and follows coils.

    Attributes:
        thresholds: By class, the score from which a box is an alarm. They start as the run's operating point.
    """

    def __init__(
        self,
        run: Run,
        adapter: Any,
        device: str = "cpu",
        runtime: str = "",
        point: OperatingPoint | None = None,
    ) -> None:
        super().__init__(run, adapter, device, runtime)
        self.operating_point = point or operating_point(run)
        self.thresholds = dict(self.operating_point.thresholds)
        self._cap = run.record.protocol.scoring.get("max_detections", Setup.max_detections)

    def predict(self, image: Frame, threshold: float | None = None) -> Detections:
        """The alarms in one image.

        Args:
            image: A file, or an array of the shape (height, width) or (height, width, channels), grey or RGB.
                It is uint8, or as deep as the run's own images.
            threshold: One for all classes, in place of `thresholds`. 0 gives every box, however faint.

        Returns:
            Boxes as xyxy in the image's pixels, their scores, and labels that index `classes`.

        Raises:
            BadInput: If it is no such image. A black or white one gets a warning.
        """
        return self.alarms(self.infer(self._read_or_warn(image)), threshold)

    def predict_many(self, images: Iterable[Frame], threshold: float | None = None) -> Iterator[Detections]:
        """`predict` of each image in turn, while other threads read and decode the next few."""
        return (self.alarms(found, threshold) for found in super().predict_many(images))

    def follow(
        self, frames: Iterable[Frame | None], mm_per_pixel: float | Scale | None = None
    ) -> Iterator[Event]:
        """Follows one coil, and yields what is found as soon as it is known.

        Args:
            frames: The coil's abutting frames in order, as arrays or files, with None for one that was lost.
                Another thread draws and decodes a few in advance. An array is copied, so it may be reused.
            mm_per_pixel: Along the strip and across it, or one number. The default is the run's.

        Returns:
            A `Defect` for each that has ended, a `LongDefect` for one that keeps going, a `RollAlarm` or
            `CameraMarks` for each series, and a `BadFrame` for each frame that shows no steel.

        Raises:
            BadInput: If there is no scale, or `frames` is one path or one image.
        """
        if is_one_frame(frames):
            raise BadInput("`follow` takes a coil's frames in order, such as a list of files or of arrays.")
        return self._follow(frames, self._scale(mm_per_pixel))

    def alarms(self, found: Detections, threshold: float | None = None) -> Detections:
        """Those of the boxes from `infer` that reach their thresholds."""
        kept = found.scores >= (self.by_label[found.labels] if threshold is None else threshold)
        return Detections(found.boxes[kept], found.scores[kept], found.labels[kept])

    @property
    def by_label(self) -> Floats:
        return np.array([self.thresholds[name] for name in self.classes], np.float32)

    def use_threshold(self, threshold: float) -> None:
        self.thresholds = dict.fromkeys(self.classes, threshold)

    def cautions(self) -> list[str]:
        cautions, (thresholds, source, line) = super().cautions(), self.operating_point
        if self.thresholds != thresholds:
            return cautions
        if source == FALLBACK:
            cautions.append(NO_THRESHOLD)
        if line and line.runtime != self.runtime:
            cautions.append(f"Its thresholds were set on {line.runtime}, and it now runs on {self.runtime}.")
        if line and line.finds_too_few:
            cautions.append("Its thresholds are from `bench line`, and found too few defects there.")
        if line and not line.holds:
            cautions.append(
                f"Its thresholds are from `bench line`, which did not show that they hold to "
                f"{line.budget_per_km:g} false alarms per km."
            )
        return cautions

    def _checked(self, output: Any) -> Detections:
        return checked_detections(output, len(self.classes), self._cap)

    def _scale(self, given: float | Scale | None) -> Scale:
        data = self.run.record.dataset
        if (scale := data.mm_per_pixel if given is None else given) is None:
            raise BadInput(f"Following a coil needs a scale, and {data.name} has none. Give mm_per_pixel.")
        try:
            along, across = np.broadcast_to(np.asarray(scale, float), 2).tolist()
        except TypeError, ValueError:
            along = across = math.nan
        if not (0 < along < math.inf and 0 < across < math.inf):
            raise BadInput(f"mm_per_pixel takes (along, across) or one number, above 0. Not {given!r}.")
        return along, across

    def _follow(self, frames: Iterable[Frame | None], scale: Scale) -> Iterator[Event]:
        coil = None
        with closing(read_ahead(self._read_if_sent, copied(frames))) as images:
            for number, coming in enumerate(images):
                if isinstance(fault := coming.exception(), BadFrame):
                    yield BadFrame(str(fault), fault.kind, number)
                    continue
                image = coming.result()
                size = image.shape[0], image.shape[1]
                coil = coil or CoilFollower(self.classes, size, scale)
                if coil.fits(size):
                    found = self.infer(image)
                    yield from coil.add(number, found, self.alarms(found))
                else:
                    yield BadFrame(
                        f"The frame's size is {size}, and the coil's is {coil.size}.", frame=number
                    )
        yield from coil.finish() if coil else ()

    def _read_if_sent(self, frame: Frame | None) -> Image:
        if frame is None:
            raise BadFrame("The frame was lost.", UNREADABLE)
        return self.read(frame)
