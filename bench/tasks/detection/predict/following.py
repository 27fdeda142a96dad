"""One coil as it passes the camera, in memory that does not grow with its length."""

from collections.abc import Iterator
from typing import NamedTuple

from bench.core.detection import Detections
from bench.periods.detections import Scale
from bench.periods.series import Series
from bench.periods.watcher import Alarm, RollWatcher
from bench.predicting.frames import BadFrame
from bench.tasks.detection.predict.coils import Size
from bench.tasks.detection.predict.defects import Defect, DefectJoiner

LONG_FRAMES = 3


class LongDefect(NamedTuple):
    """A defect that has reached into a third frame and goes on. It comes again, whole, when it ends."""

    so_far: Defect


class RollAlarm(NamedTuple):
    """Marks of the class `name` that recur with a roll's period, as known after `frame`."""

    name: str
    series: Series
    frame: int


class CameraMarks(NamedTuple):
    """Boxes that recur and are no roll's. `series.cause` says whose they are."""

    name: str
    series: Series
    frame: int


Event = Defect | LongDefect | RollAlarm | CameraMarks | BadFrame


class CoilFollower:
    def __init__(self, classes: tuple[str, ...], size: Size, scale: Scale) -> None:
        self._classes, self.size = classes, size
        self._joiner, self._watcher = DefectJoiner(classes, size[0], scale), RollWatcher(size[0], scale)

    def fits(self, size: Size) -> bool:
        """A frame may be cut short, as a coil's last is."""
        return size[0] <= self.size[0] and size[1] == self.size[1]

    def add(self, frame: int, found: Detections, alarms: Detections) -> list[Event]:
        """`found` holds every box, since faint ones too can show a roll."""
        ended = self._joiner.add(frame, alarms)
        long = [LongDefect(one) for one in self._joiner.unfinished if one.frames == LONG_FRAMES]
        return [*ended, *long, *self._named(self._watcher.add(frame, found))]

    def finish(self) -> list[Event]:
        return [*self._joiner.finish(), *self._named(self._watcher.finish())]

    def _named(self, alarms: list[Alarm]) -> Iterator[RollAlarm | CameraMarks]:
        for label, series, frame in alarms:
            yield (RollAlarm if series.is_roll else CameraMarks)(self._classes[label], series, frame)
