"""Streaming clean strip through a detector, and timing it from files to alarms."""

import tempfile
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing, suppress
from itertools import groupby
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import PIL.Image

from bench.core.detection import Detections
from bench.core.errors import BadInput
from bench.core.images import Image
from bench.datasets.progress import progress_bar
from bench.datasets.strip_sim.clean import FRAMES_IN_A_COIL, CleanCoil
from bench.datasets.strip_sim.recipe import HEIGHT, MM_PER_PIXEL
from bench.periods.detections import Scale
from bench.predicting.frames import BadFrame
from bench.predicting.inputs import InputImage
from bench.predicting.read_ahead import read_ahead
from bench.predicting.stream import ImageStream
from bench.scoring.alarm_budget import Mask, Strip
from bench.scoring.matching import Predictions
from bench.scoring.operating import MM_PER_KM
from bench.tasks.detection.line.fresh_frames import fresh_frames, training_frames
from bench.tasks.detection.predict.coils import CoilFrames, numbered_runs
from bench.tasks.detection.predict.following import CoilFollower
from bench.tasks.detection.predict.model import DetectorModel

FEWEST_FRAMES = 2


class Stretch(NamedTuple):
    """Frames of one coil, without their boxes' places."""

    strip: Strip
    in_series: Mask | None
    """By box: whether it is a roll's mark by its period. None for frames that are in no known order."""
    seconds: float


class Watched(NamedTuple):
    strip: Strip
    in_series: Mask | None
    timed_frames: int
    metres_per_second: float
    notes: dict[str, Any]
    """On frames that were left out, or may have had to be, for the JSON."""


def watch_files(
    model: DetectorModel, sources: list[InputImage], scale: Scale, one_coil: bool, tell: Callable[[str], None]
) -> Watched:
    """Numbered frames are coils. Any others count as one stretch for each folder."""
    places: list[tuple[tuple[bool, str], int]] = [
        ((False, str(source.path.parent)), index) for index, source in enumerate(sources)
    ]
    for name, (images, frames) in numbered_runs([source.name for source in sources], one_coil).items():
        for image, frame in zip(images.tolist(), frames.tolist(), strict=True):
            places[image] = (True, name), frame
    order = sorted(range(len(sources)), key=places.__getitem__)
    sources, places = [sources[index] for index in order], [places[index] for index in order]
    stream = ImageStream(sources, model.run.record.dataset, tell, model.check_frames)
    training = training_frames(model.run.record)
    fresh = fresh_frames(stream, training or {})
    _warm_up(model, stream)
    stretches = [
        _watch(model, ((places[index][1], image) for index, image in frames), scale, in_order)
        for (in_order, _), frames in groupby(fresh, lambda frame: places[frame[0]][0])
    ]
    if sum(len(one.strip.lengths) for one in stretches) < FEWEST_FRAMES:
        raise BadInput("It takes two good frames at least: one to set the thresholds, and one to check them.")
    return _joined(stretches, stretches, stream.summary() | {"training_unknown": training is None})


def watch_simulator(model: DetectorModel, km: float) -> Watched:
    """The first coil passes through temporary files, and gives the speed. No other frame is written."""
    total = max(int(np.ceil(km * MM_PER_KM / (HEIGHT * MM_PER_PIXEL[0]))), FEWEST_FRAMES)
    # Even a short strip is two coils, so that the check sees another finish than the thresholds did.
    count = 2 * int(np.ceil(total / (2 * FRAMES_IN_A_COIL)))
    first, *others = map(len, np.array_split(np.arange(total), count))
    with progress_bar("Watching simulated frames") as progress:
        timed = _watch_through_files(model, CleanCoil(0), first)
        stretches, done = [timed], first
        for index, frames in enumerate(others, 1):
            progress(done, total)
            stretches.append(_watch_in_memory(model, CleanCoil(index), frames))
            done += frames
    return _joined(stretches, [timed], {"bad_frames": {}, "bad_frame_counts": {}, "unreadable": {}})


def _watch_through_files(model: DetectorModel, coil: CleanCoil, frames: int) -> Stretch:
    with tempfile.TemporaryDirectory() as folder:
        paths = [Path(folder, f"{number}.tif") for number in range(frames)]
        for number, path in enumerate(paths):
            PIL.Image.fromarray(coil.frame(number).image[:, :, 0]).save(path)
        model.warm_up(paths[0])
        return _watch(model, _loaded(model.read, paths), MM_PER_PIXEL, True)


def _watch_in_memory(model: DetectorModel, coil: CleanCoil, frames: int) -> Stretch:
    images = _loaded(lambda number: model.read(coil.frame(number).image), range(frames))
    return _watch(model, images, MM_PER_PIXEL, True)


def _loaded(load: Callable[[Any], Image], items: Iterable[Any]) -> Iterator[tuple[int, Image]]:
    with closing(read_ahead(load, items)) as images:
        yield from enumerate(image.result() for image in images)


def _warm_up(model: DetectorModel, stream: ImageStream) -> None:
    """A runtime compiles the network when it meets the first frame, which a line does once."""
    for index in range(len(stream.sources)):
        with suppress(BadFrame):
            model.warm_up(stream.read(index))
            return


def _watch(
    model: DetectorModel, frames: Iterable[tuple[int, Image]], scale: Scale, in_order: bool
) -> Stretch:
    """The clock covers all that `DetectorModel.follow` does while a coil passes."""
    numbers, heights, follower = [], [], None
    by_frame: list[Detections] = []
    start = time.perf_counter()
    for number, image in frames:
        found, size = model.infer(image), (image.shape[0], image.shape[1])
        follower = follower or CoilFollower(model.classes, size, scale)
        if in_order := in_order and follower.fits(size):
            follower.add(number, found, model.alarms(found))
        numbers.append(number)
        heights.append(size[0])
        by_frame.append(found)
    assert follower
    seconds, boxes, in_series = time.perf_counter() - start, Predictions.of(by_frame), None
    if in_order:
        coil = CoilFrames("", np.arange(len(numbers)), np.array(numbers), follower.size, scale)
        in_series = coil.roll_marks(boxes)
    lengths = np.array(heights) * scale[0] / MM_PER_KM
    columns = boxes.image.astype(np.int32), boxes.label.astype(np.int32), boxes.score
    return Stretch(Strip(lengths, np.zeros(len(lengths), np.int32), *columns), in_series, seconds)


def _joined(stretches: list[Stretch], timed: list[Stretch], notes: dict[str, Any]) -> Watched:
    starts = np.cumsum([0, *(len(one.strip.lengths) for one in stretches)]).tolist()
    strips = [
        one.strip._replace(coils=one.strip.coils + coil, frame=one.strip.frame + starts[coil])
        for coil, one in enumerate(stretches)
    ]
    masks = [one.in_series for one in stretches if one.in_series is not None]
    return Watched(
        Strip(*map(np.concatenate, zip(*strips, strict=True))),
        np.concatenate(masks) if len(masks) == len(stretches) else None,
        sum(len(one.strip.lengths) for one in timed),
        1000 * sum(one.strip.length for one in timed) / sum(one.seconds for one in timed),
        notes,
    )
