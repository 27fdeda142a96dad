"""Marks along made-up coils, for the period finder's tests and benchmark."""

import numpy as np

from bench.core.detection import Detections
from bench.periods.watcher import RollWatcher

WIDTH_MM = 1500


def series(
    rng, period, turns, lane=700.0, start=0.0, missed=0.3, jitter=0.01, slips=False, scatter=2.0, drift=20.0
):
    """Rows of (along, across). With `slips`, each turn's error adds to those before it."""
    errors = rng.normal(0, jitter * period, turns)
    along = start + period * (rng.random() + np.arange(turns)) + (errors.cumsum() if slips else errors)
    sway = drift * np.sin(2 * np.pi * (along / (100 * period) + rng.random()))
    return np.column_stack([along, lane + sway + rng.normal(0, scatter, turns)])[rng.random(turns) >= missed]


def clutter(rng, count, length, lanes=(0, WIDTH_MM)):
    return np.column_stack([rng.uniform(0, length, count), rng.uniform(*lanes, count)])


def bursts(rng, count, length):
    """Clutter in patches of about ten marks, as one long scratch or a patch of scale gives."""
    centres = clutter(rng, count // 10 + 1, length)
    sizes = np.column_stack([10 ** rng.uniform(0.5, 3.3, len(centres)), rng.uniform(1, 15, len(centres))])
    patch = rng.integers(len(centres), size=count)
    return centres[patch] + sizes[patch] * rng.normal(size=(count, 2))


HEIGHT, SCALE = 1024, (1.0, 0.5)
"""Of the frames below, whose boxes are rows of (frame, left, top, right, bottom, score)."""


def boxes_at(frames, columns, tops, bottoms, scores, width=20):
    parts = frames, columns - width / 2, np.maximum(tops, 0), columns + width / 2, np.minimum(bottoms, HEIGHT)
    return np.column_stack(np.broadcast_arrays(*parts, scores))


def boxed(rng, marks, scores=(0.02, 0.9)):
    """Marks in millimetres, as a detector boxes them. An edge of the frame cuts off the smaller part."""
    marks = marks[marks[:, 0] >= 0]
    frames, rows = np.divmod(marks[:, 0] / SCALE[0], HEIGHT)
    half = rng.uniform(6, 20, len(marks))
    return boxes_at(
        frames, marks[:, 1] / SCALE[1], rows - half, rows + half, rng.uniform(*scores, len(marks))
    )


def edge_artefacts(rng, frames):
    """Faint boxes of changing height against the top of the frames, the bottom or both, in one lane."""
    column, tallest, parts = rng.uniform(50, 4000), rng.uniform(10, 80), []
    for at_top in [[True], [False], [True, False]][rng.integers(3)]:
        seen = np.flatnonzero(rng.random(frames) < rng.uniform(0.2, 1))
        gap, height = rng.exponential(1.5, len(seen)), rng.uniform(0.3, 1, len(seen)) * tallest
        ends = (gap, gap + height) if at_top else (HEIGHT - gap - height, HEIGHT - gap)
        parts.append(
            boxes_at(seen, rng.normal(column, 3, len(seen)), *ends, rng.uniform(0.01, 0.05, len(seen)))
        )
    return np.vstack(parts)


def tile_artefacts(rng, frames):
    """Faint boxes in one lane, on the seams of tiles that are spread evenly over the frame."""
    tile = rng.choice([128, 192, 256, 320, 512])
    seams = np.linspace(0, HEIGHT - tile, 1 + int(np.ceil((HEIGHT - tile) / (tile - rng.choice([0, 32])))))
    seen, seam = np.nonzero(rng.random((frames, len(seams))) < rng.uniform(0.15, 0.9))
    rows = seams[seam] + rng.uniform(15, tile - 15) + rng.normal(0, rng.uniform(0.3, 4), len(seen))
    columns = rng.normal(rng.uniform(50, 4000), 3, len(seen))
    return boxes_at(seen, columns, rows - 10, rows + 10, rng.uniform(0.01, 0.1, len(seen)))


def long_scratch(rng, frames):
    """One scratch through many frames. Each has a box on all of it, on a part of it, or boxes end to end."""
    first, kind = rng.integers(frames // 2), rng.integers(3)
    seen = np.arange(first, rng.integers(first + frames // 4, frames) + 1)
    seen = seen[rng.random(len(seen)) < rng.uniform(0.6, 1.1)]
    if kind == 2:
        piece = rng.uniform(100, 400)
        ends = rng.normal(piece, piece / 20, (len(seen), 12)).cumsum(1) - rng.uniform(
            0, piece, (len(seen), 1)
        )
        inside = (ends > 20) & (ends - piece < HEIGHT - 20)
        seen, tops, bottoms = seen[np.nonzero(inside)[0]], ends[inside] - piece, ends[inside]
    else:
        short = rng.uniform(0, (20, 450)[kind], (2, len(seen)))
        tops, bottoms = short[0], HEIGHT - short[1]
    columns = rng.uniform(100, 3900) + rng.uniform(-2, 2) * (seen - first) + rng.normal(0, 2, len(seen))
    return boxes_at(seen, columns, tops, bottoms, rng.uniform(0.2, 0.9, len(seen)))


def clean_coil(rng, frames, faint=10):
    """No roll, but artefacts, long scratches, and about `faint` stray boxes in each frame."""
    makers = [edge_artefacts] * rng.integers(2, 8) + [tile_artefacts, long_scratch] * rng.integers(1, 3)
    stray = boxed(rng, clutter(rng, faint * frames, frames * HEIGHT * SCALE[0], (0, 2048)), (0.01, 0.2))
    return np.vstack([stray, *(make(rng, frames) for make in makers)])


def searched(search, rows, **options):
    """Calls a function such as `recurring_boxes` on rows of boxes."""
    return search(rows[:, 0].astype(int), rows[:, 1:5], rows[:, 5], HEIGHT, SCALE, **options)


def watched(rows):
    """The alarms of a `RollWatcher` that is given rows of boxes, frame by frame."""
    watcher, alarms = RollWatcher(HEIGHT, SCALE), []
    for frame in np.unique(rows[:, 0]):
        own = rows[rows[:, 0] == frame]
        alarms += watcher.add(int(frame), Detections(own[:, 1:5], own[:, 5], np.zeros(len(own), np.int64)))
    return alarms + watcher.finish()
