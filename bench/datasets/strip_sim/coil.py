"""One coil: its finish, its light, its damaged rolls, and the frames that are cut from it."""

from collections.abc import Iterator
from enum import IntEnum
from typing import NamedTuple

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from bench.core.detection import SPLITS
from bench.core.images import Image
from bench.datasets.strip_sim import roll_marks
from bench.datasets.strip_sim.clutter import LOOK_ALIKES, flicker
from bench.datasets.strip_sim.defects import DEFECTS
from bench.datasets.strip_sim.fields import Field, smooth, step
from bench.datasets.strip_sim.layout import THINNEST_DEFECT, Feature, Layout
from bench.datasets.strip_sim.long_defects import long_scratch, weld
from bench.datasets.strip_sim.recipe import CLASSES, HEIGHT, MM_PER_PIXEL, WIDTH, SimulationRecipe
from bench.datasets.strip_sim.stamps import Placed, place, press
from bench.datasets.strip_sim.surface import Finish, photograph, steel
from bench.datasets.strip_sim.water import sprinkle

# Dealt in turn rather than drawn, so that even a small split has every shape and a sound coil.
DAMAGED_SPOTS = {"train": (3, 4, 2, 0, 4, 3, 1, 4), "val": (4, 3, 3), "test": (3, 2, 0, 4, 1, 3, 4, 0, 2, 3)}
CIRCUMFERENCE_MM = (900, 1700)
JITTER_MM = 2.0
LATE_START_SHARE = 0.2
QUIET_SHARE_IF_DAMAGED, QUIET_SHARE_IF_SOUND = 0.1, 0.6
"""The share of a coil's frames that get no weld and no short defect."""
DEFECTS_IN_A_FRAME = {"train": (4, 9), "val": (9, 14), "test": (9, 14)}
"""Scored frames have more, for a steady AP. In training, so many would crowd roll marks out of the crops."""
CLUTTER_SHARE = {"train": 1 / 3, "val": 1.0, "test": 1.0}
"""Of the recipe's look-alikes. Training frames, which hold fewer defects, hold fewer of these too."""
WELDS_IN_A_FRAME = (0, 1, 1, 1, 2, 2)
FRAMES_OF_A_LONG_SCRATCH = (2, 3, 4, 5)
FRAMES_BETWEEN_LONG_SCRATCHES = 4
SHORTEST_PIECE = 150
SCRATCH_LANE = 110
THINNEST_MARK = 10
LABELLED_SHARE = 1 / 3
"""A mark that is cut by the end of a frame is labelled in each frame that holds this much of its length."""
EDGE_CLEARANCE = 120
BEYOND_THE_EDGE = 0.09


class Stream(IntEnum):
    """Each part draws its own random numbers, so that a change to one leaves the others as they are."""

    COIL = 0
    ROLLS = 1
    STEEL = 2
    DEFECTS = 3
    LONG_SCRATCHES = 4
    CLUTTER = 5


class Spot(NamedTuple):
    """A damaged spot on a roll, and its marks in the coil's pixels."""

    circumference_mm: float
    marks: list[Placed]


class Frame(NamedTuple):
    image: Image
    boxes: NDArray[np.int64]
    labels: NDArray[np.int64]


class Coil:
    """A pure function of its arguments: any frame can be drawn alone, in any order."""

    def __init__(self, recipe: SimulationRecipe, split: str, index: int, frames: int) -> None:
        self.recipe, self.frames = recipe, frames
        self._key = (recipe.seed, SPLITS.index(split), index, frames)
        self._split, self._index = split, index
        rng = self._random(Stream.COIL)
        self._finish = Finish.draw(rng)
        self._wetness = rng.uniform(0.3, 2.0)
        self._edges = rng.uniform(90, 420), WIDTH - rng.uniform(90, 420)
        self._sway = rng.uniform(3, 12), rng.uniform(15_000, 40_000), rng.uniform(0, 2 * np.pi)
        self._light = self._finish.brightness * _lamps(rng)
        counts = np.resize(DAMAGED_SPOTS[split], index + 1)
        self.spots = list(self._damage(self._random(Stream.ROLLS), counts[-1], first_shape=counts[:-1].sum()))
        self._free_lanes = self._lanes_without_marks(rng)

    def frame(self, number: int) -> Frame:
        defects = self.defects(number)
        rng = self._random(Stream.STEEL, number)
        surface = steel(rng, (HEIGHT, WIDTH), self._finish)
        sprinkle(rng, surface, self._wetness)
        for _, placed in defects + self.clutter(number, defects):
            press(surface, placed.stamp, placed.top, placed.left)
        boxes, labels = [], []
        for name, placed in defects:
            box = placed.box.clip(0, (WIDTH, HEIGHT, WIDTH, HEIGHT))
            if box[3] - box[1] >= LABELLED_SHARE * (placed.box[3] - placed.box[1]):
                boxes.append(box)
                labels.append(CLASSES.index(name))
        self._darken_margins(rng, surface, number)
        surface *= self._light
        surface *= 1 + smooth(rng, (HEIGHT, 1), 300, 1, 0.015)
        image = photograph(rng, surface, self._finish)
        return Frame(image, np.array(boxes, np.int64).reshape(-1, 4), np.array(labels, np.int64))

    def defects(self, number: int) -> list[Feature]:
        """A frame's defects, in its own pixels. A split's first frame has every class."""
        layout = self._layout([*self._marks_in(number), *self._long_scratches_in(number)])
        rng = self._random(Stream.DEFECTS, number)
        first = not (self._index or number)
        if not first and rng.random() < (QUIET_SHARE_IF_DAMAGED if self.spots else QUIET_SHARE_IF_SOUND):
            return layout.features
        for _ in range(max(int(rng.choice(WELDS_IN_A_FRAME)), first)):
            seam = self._at_contrast(rng, "weld", weld(rng, round(self._edges[1] - self._edges[0])))
            centre = np.mean(self._edges) + self._sideways(np.array((number + 0.5) * HEIGHT))
            layout.add_across(rng, "weld", seam, float(centre))
        count = rng.integers(*DEFECTS_IN_A_FRAME[self._split])
        for name in np.resize(rng.permutation(list(DEFECTS)), count).tolist():
            layout.add(rng, name, self._at_contrast(rng, name, DEFECTS[name](rng)))
        return layout.features

    def clutter(self, number: int, defects: list[Feature]) -> list[Feature]:
        """What is not a defect, named for the class that it resembles. Sound frames have as much as any."""
        layout = self._layout(defects)
        rng = self._random(Stream.CLUTTER, number)
        # Rounded at random, since Poisson counts would make the score of a small split unsteady.
        counts = {
            name: int(CLUTTER_SHARE[self._split] * difficulty.look_alikes + rng.random())
            for name, difficulty in self.recipe.difficulty.items()
        }
        for _ in range(counts["weld"]):
            layout.add_across(rng, "weld", self._at_contrast(rng, "weld", flicker(rng, WIDTH)), WIDTH / 2)
        for name, draw in LOOK_ALIKES.items():
            for _ in range(counts[name]):
                layout.add(rng, name, self._at_contrast(rng, name, draw(rng)))
        return layout.features[len(defects) :]

    def long_scratch(self, start: int) -> Placed | None:
        """The whole of the scratch that starts in that frame, if one does, in the coil's pixels.

        `start` may be negative, since a coil's first frame is not the head of the strip.
        """
        turn = start + max(FRAMES_OF_A_LONG_SCRATCH)
        if not self.spots or (turn + self._index) % FRAMES_BETWEEN_LONG_SCRATCHES:
            return None
        rng = self._random(Stream.LONG_SCRATCHES, turn)
        # Its ends keep away from those of frames, so that each piece can be known for a scratch.
        head, tail = rng.integers(SHORTEST_PIECE, HEIGHT - SHORTEST_PIECE, 2)
        length = int((rng.choice(FRAMES_OF_A_LONG_SCRATCH) - 1) * HEIGHT + tail - head)
        stamp = self._at_contrast(rng, "scratch", long_scratch(rng, length))
        lane = self._free_lanes[turn // FRAMES_BETWEEN_LONG_SCRATCHES % len(self._free_lanes)]
        return place(stamp, start * HEIGHT + head + length // 2, lane, THINNEST_DEFECT)

    def _random(self, stream: Stream, number: int = 0) -> Generator:
        return np.random.default_rng((*self._key, stream, number))

    def _sideways(self, rows: Field) -> Field:
        """How far the strip has wandered across the camera's view, in columns."""
        amplitude, wavelength, phase = self._sway
        return amplitude * np.sin(2 * np.pi * rows / wavelength + phase)

    def _damage(self, rng: Generator, count: int, first_shape: int) -> Iterator[Spot]:
        length = self.frames * HEIGHT
        rolls = rng.uniform(*CIRCUMFERENCE_MM, size=2)
        lanes = np.arange(self._edges[0] + EDGE_CLEARANCE, self._edges[1] - EDGE_CLEARANCE, 64)
        for shape, lane in enumerate(rng.choice(lanes, count, replace=False), first_shape):
            circumference = float(rng.choice(rolls))
            period = circumference / MM_PER_PIXEL[0]
            start = rng.uniform(0, 0.3) * length * (rng.random() < LATE_START_SHARE)
            rows = np.arange(start + rng.uniform(0, period), length, period)
            rows += rng.normal(0, JITTER_MM / MM_PER_PIXEL[0], len(rows))
            columns = lane + self._sideways(rows) + rng.normal(0, 1, len(rows))
            relief = roll_marks.imprint(rng, shape)
            marks = [
                place(relief, row, column, THINNEST_MARK)._replace(
                    stamp=roll_marks.repeat(
                        rng, relief, self.recipe.mark_contrast, self.recipe.mark_variation
                    )
                )
                for row, column in zip(rows, columns, strict=True)
            ]
            yield Spot(circumference, marks)

    def _lanes_without_marks(self, rng: Generator) -> Field:
        """Columns for long scratches, far enough apart that these meet no roll mark and not each other."""
        lanes = np.arange(self._edges[0] + EDGE_CLEARANCE, self._edges[1] - EDGE_CLEARANCE, SCRATCH_LANE)
        marked = np.array([mark.box[::2].mean() for spot in self.spots for mark in spot.marks])
        return rng.permutation(lanes[(np.abs(lanes[:, None] - marked) > SCRATCH_LANE).all(axis=1)])

    def _marks_in(self, number: int) -> Iterator[Feature]:
        top = number * HEIGHT
        for spot in self.spots:
            for mark in spot.marks:
                if -len(mark.stamp) < mark.top - top < HEIGHT:
                    yield Feature("roll_mark", mark.moved(-top))

    def _long_scratches_in(self, number: int) -> Iterator[Feature]:
        """The piece of each that lies in the frame, with a box of its own."""
        for start in range(number + 1 - max(FRAMES_OF_A_LONG_SCRATCH), number + 1):
            if whole := self.long_scratch(start):
                top = whole.top - number * HEIGHT
                piece = whole.stamp[max(-top, 0) : HEIGHT - top]
                if len(piece):
                    row, column = max(top, 0) + len(piece) // 2, whole.left + piece.shape[1] // 2
                    yield Feature("scratch", place(piece, row, column, THINNEST_DEFECT))

    def _layout(self, features: list[Feature]) -> Layout:
        return Layout(features, self._edges[0] + EDGE_CLEARANCE, self._edges[1] - EDGE_CLEARANCE)

    def _at_contrast(self, rng: Generator, name: str, stamp: Field) -> Field:
        """Even in its logarithm over the class's range, so that most are faint and a few are glaring."""
        faintest, strongest, _ = self.recipe.difficulty[name]
        return stamp * float(faintest * (strongest / faintest) ** rng.random() / np.abs(stamp).max())

    def _darken_margins(self, rng: Generator, surface: Field, number: int) -> None:
        sideways = self._sideways(np.arange(HEIGHT, dtype=np.float32)[:, None] + number * HEIGHT)
        for edge, inward in zip(self._edges, (1, -1), strict=True):
            inner = round(edge) + inward * EDGE_CLEARANCE
            band = slice(0, inner) if inward > 0 else slice(inner, WIDTH)
            ragged = (edge + sideways + smooth(rng, (HEIGHT, 1), 25, 1, 0.7)).astype(np.float32)
            depth = inward * (np.arange(WIDTH, dtype=np.float32)[band] - ragged)
            # The strip's edge cools first, and is darker.
            on_strip = step(depth, 4) * (0.85 + 0.15 * step(depth - 30, 60))
            surface[:, band] *= np.maximum(on_strip, BEYOND_THE_EDGE)


def _lamps(rng: Generator) -> Field:
    """The light across the strip: it falls off to the sides, and each lamp and sensor cell differs."""
    from_axis = np.linspace(-1, 1, WIDTH, dtype=np.float32) - rng.uniform(-0.2, 0.2)
    falloff = 1.06 - rng.uniform(0.12, 0.3) * from_axis**2
    return falloff * (1 + smooth(rng, (1, WIDTH), 1, 400, 0.04) + smooth(rng, (1, WIDTH), 1, 1, 0.003))
