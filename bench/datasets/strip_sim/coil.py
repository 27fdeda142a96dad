"""One coil: its finish, its light, its damaged rolls, and the frames that are cut from it."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from bench.core.detection import SPLITS
from bench.core.images import Image
from bench.datasets.strip_sim import roll_marks
from bench.datasets.strip_sim.defects import DEFECTS
from bench.datasets.strip_sim.fields import Field, smooth, step
from bench.datasets.strip_sim.recipe import CLASSES, HEIGHT, MM_PER_PIXEL, WIDTH, Recipe
from bench.datasets.strip_sim.stamps import Placed, place, press
from bench.datasets.strip_sim.surface import Finish, photograph, steel
from bench.datasets.strip_sim.water import sprinkle

# Dealt in turn rather than drawn, so that even a small split has every shape and a sound coil.
DAMAGED_SPOTS = {"train": (3, 4, 2, 0, 4, 3, 1, 4), "val": (4, 3, 3), "test": (3, 2, 0, 4, 1, 3, 4, 0, 2, 3)}
CIRCUMFERENCE_MM = (900, 1700)
JITTER_MM = 2.0
LATE_START_SHARE = 0.2
QUIET_SHARE_IF_DAMAGED, QUIET_SHARE_IF_SOUND = 0.1, 0.6
"""The share of a coil's frames that get no defect of the other five classes."""
DEFECTS_IN_A_FRAME = (5, 10)
THINNEST_MARK, THINNEST_DEFECT = 10, 12
LABELLED_SHARE = 1 / 3
"""A mark that is cut by the end of a frame is labelled in each frame that holds this much of its length."""
EDGE_CLEARANCE = 120
GAP = 12
BEYOND_THE_EDGE = 0.09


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

    def __init__(self, recipe: Recipe, split: str, index: int, frames: int) -> None:
        self.recipe, self.frames = recipe, frames
        self._key = (recipe.seed, SPLITS.index(split), index, frames)
        self._index = index
        rng = self._random(0)
        self._finish = Finish.draw(rng)
        self._wetness = rng.uniform(0.3, 2.0)
        self._edges = rng.uniform(90, 420), WIDTH - rng.uniform(90, 420)
        self._sway = rng.uniform(3, 12), rng.uniform(15_000, 40_000), rng.uniform(0, 2 * np.pi)
        self._light = self._finish.brightness * _lamps(rng)
        counts = np.resize(DAMAGED_SPOTS[split], index + 1)
        self.spots = list(self._damage(self._random(1), counts[-1], first_shape=counts[:-1].sum()))

    def frame(self, number: int) -> Frame:
        rng = self._random(2, number)
        marks = list(self._marks_in(number))
        defects = list(self._defects(rng, number, [mark.box for mark in marks]))
        surface = steel(rng, (HEIGHT, WIDTH), self._finish)
        sprinkle(rng, surface, self._wetness)
        boxes, labels = [], []
        for name, placed in [*(("roll_mark", mark) for mark in marks), *defects]:
            press(surface, placed.stamp, placed.top, placed.left)
            box = placed.box.clip(0, (WIDTH, HEIGHT, WIDTH, HEIGHT))
            if box[3] - box[1] >= LABELLED_SHARE * (placed.box[3] - placed.box[1]):
                boxes.append(box)
                labels.append(CLASSES.index(name))
        self._darken_margins(rng, surface, number)
        surface *= self._light
        surface *= 1 + smooth(rng, (HEIGHT, 1), 300, 1, 0.015)
        image = photograph(rng, surface, self._finish)
        return Frame(image, np.array(boxes, np.int64).reshape(-1, 4), np.array(labels, np.int64))

    def _random(self, stream: int, number: int = 0) -> Generator:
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

    def _marks_in(self, number: int) -> Iterator[Placed]:
        top = number * HEIGHT
        for spot in self.spots:
            for mark in spot.marks:
                if -len(mark.stamp) < mark.top - top < HEIGHT:
                    yield mark._replace(top=mark.top - top, box=mark.box - (0, top, 0, top))

    def _defects(
        self, rng: Generator, number: int, taken: list[NDArray[np.int64]]
    ) -> Iterator[tuple[str, Placed]]:
        """Defects that lie wholly in the frame and touch no other. A split's first frame has every class."""
        quiet_share = QUIET_SHARE_IF_DAMAGED if self.spots else QUIET_SHARE_IF_SOUND
        if rng.random() < quiet_share and (self._index or number):
            return
        for name in np.resize(rng.permutation(list(DEFECTS)), rng.integers(*DEFECTS_IN_A_FRAME)):
            stamp = DEFECTS[name](rng)
            while True:
                row = rng.uniform(len(stamp) / 2, HEIGHT - len(stamp) / 2)
                column = rng.uniform(self._edges[0] + EDGE_CLEARANCE, self._edges[1] - EDGE_CLEARANCE)
                placed = place(stamp, row, column, THINNEST_DEFECT)
                if not any(_touch(placed.box, box) for box in taken):
                    break
            taken.append(placed.box)
            yield str(name), placed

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


def _touch(one: NDArray[np.int64], other: NDArray[np.int64]) -> bool:
    return bool((one[:2] < other[2:] + GAP).all() and (other[:2] < one[2:] + GAP).all())
