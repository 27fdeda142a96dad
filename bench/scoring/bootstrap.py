"""The cluster bootstrap: a run's scores on test sets drawn, with replacement, from the real one's groups.

The draws depend only on the number of groups, so those of any two runs on one test set are paired.
"""

from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from bench.core.errors import unknown
from bench.scoring.overlap import Indices
from bench.scoring.precision import class_curves
from bench.scoring.protocol import COCO_IOUS, COCO_RECALLS, iou_name
from bench.scoring.table import MatchTable

DRAWS = 2000
# Draws are made and scored in blocks of about this many numbers, which bounds memory on any test set.
BLOCK = 1 << 21
# In items. For verdicts, this gives the exact sign test's verdicts on a few disagreements.
LEAST_ERROR_BOXES, LEAST_ERROR_VERDICTS = 1.0, 2.5
Floats = NDArray[np.float32]


class Bootstrapped(NamedTuple):
    value: float
    draws: Floats
    """NaN where a draw holds no true box of the class."""
    items: int
    """The true boxes or strips behind it."""
    least_error: float
    """A floor, since the bootstrap sees too little noise in a difference that rests on a few items."""
    groups: int
    """The groups that hold them."""
    effective_groups: float
    """As many groups of equal size would be as informative (Kish's formula)."""
    folds: tuple[Any, ...] = ()
    """In a run of `--folds`: the `Bootstrapped` of each fold that has this score."""


Scores = dict[str | None, Bootstrapped]
"""The headline under None, then each class (for strips, each test set) under its name."""


def bootstrap_detections(table: MatchTable, metric: str = "map50") -> Scores:
    """`metric` is `map` (IoU 0.5 to 0.95), or names one IoU of the table: `map50`, `map75`, `map33`."""
    named = {f"map{iou_name(iou)}": range(bit, bit + 1) for bit, iou in enumerate(table.ious)}
    named["map"] = range(len(COCO_IOUS))
    if metric not in named:
        raise unknown("metric", metric, named)
    names, group = np.unique(table.images.group, return_inverse=True)
    weights, found = _weights(len(names)), table.detections
    scores: Scores = {}
    shares = np.zeros(len(names))
    for name, curves in class_curves(table, ious=named[metric]).items():
        label = table.classes.index(name)
        rows = table.class_rows[label]
        truths = np.bincount(group[table.truths.image[table.truths.label == label]], minlength=len(names))
        draws = [
            _ap_draws(
                (found.hits[rows, 0] >> bit & 1).astype(bool), group[found.image[rows]], truths, weights
            )
            for bit in named[metric]
        ]
        value = np.mean([curve.ap() for curve in curves])
        scores[name] = _bootstrapped(value, np.mean(draws, axis=0), int(truths.sum()), truths)
        shares += truths / truths.sum()
    if not scores:
        return {}
    stacked: np.ndarray = np.array([score.draws for score in scores.values()])
    with np.errstate(invalid="ignore"):
        mean_draws = np.nansum(stacked, axis=0) / np.isfinite(stacked).sum(axis=0, dtype=np.float32)
    mean = np.mean([score.value for score in scores.values()])
    return {None: _bootstrapped(mean, mean_draws, len(table.truths.label), shares), **scores}


def bootstrap_mean(outcomes: np.ndarray, groups: np.ndarray) -> Bootstrapped:
    """The mean of an outcome from 0 to 1 for each item, such as whether its verdict was right."""
    _, group, sizes = np.unique(groups, return_inverse=True, return_counts=True)
    sums, items = np.array([np.bincount(group, outcomes), sizes], np.float32)
    draws = [(sums @ block) / (items @ block) for block in _blocks(_weights(len(sizes)), 0)]
    return _bootstrapped(outcomes.mean(), np.concatenate(draws), len(outcomes), sizes, LEAST_ERROR_VERDICTS)


def bootstrap_groups(
    value: float, drawn: Callable[[Floats], np.ndarray], sides: Sequence[np.ndarray], rows: int
) -> Bootstrapped:
    """Any score of the groups.

    Args:
        value: The score of the test set itself.
        drawn: From how often each group (a row) comes up in some draws (the columns) to their scores.
        sides: For each kind of item that the score needs, its number in each group. The scarcest counts.
        rows: How many numbers `drawn` holds for each draw.
    """
    draws = np.concatenate(
        [drawn(block) for block in _blocks(_weights(len(sides[0])), rows)], dtype=np.float32
    )
    sizes = min(sides, key=np.count_nonzero)
    return _bootstrapped(value, draws, min(side.sum() for side in sides), sizes)


def _bootstrapped(
    value: float | np.floating, draws: Floats, items: int, sizes: np.ndarray, least: float = LEAST_ERROR_BOXES
) -> Bootstrapped:
    effective = sizes.sum() ** 2 / (sizes**2).sum()
    return Bootstrapped(
        float(value), draws, int(items), least / int(items), int(np.count_nonzero(sizes)), float(effective)
    )


@lru_cache(maxsize=8)
def _weights(groups: int) -> NDArray[np.uint8]:
    """How often each group (a row) comes up in each draw (a column)."""
    rng = np.random.default_rng(0)
    weights = np.empty((DRAWS, groups), np.uint8)
    for draw in weights:
        draw[:] = np.bincount(rng.integers(groups, size=groups), minlength=groups)
    return np.ascontiguousarray(weights.T)


def _blocks(weights: NDArray[np.uint8], rows: int) -> Iterator[Floats]:
    count = min(DRAWS, 1 + max(rows, len(weights)) * DRAWS // BLOCK)
    if count == 1:
        return iter([_whole_block(len(weights))])
    return (block.astype(np.float32) for block in np.array_split(weights, count, axis=1))


@lru_cache(maxsize=2)
def _whole_block(groups: int) -> Floats:
    block = _weights(groups).astype(np.float32)
    block.flags.writeable = False
    return block


def _ap_draws(hit: NDArray[np.bool_], group: Indices, truths: Indices, weights: NDArray[np.uint8]) -> Floats:
    """The 101-point AP of one class, with each detection counted as often as its group was drawn.

    Precision peaks only where a run of hits ends, so the ranking is cut into steps there, and a sparse
    product gives every step's counts in every draw.
    """
    ends = hit & ~np.append(hit[1:], False)
    step, steps = np.cumsum(ends) - ends, int(ends.sum())
    read = step < steps
    cells, counts = np.unique((2 * step[read] + ~hit[read]) * len(weights) + group[read], return_counts=True)
    starts = np.searchsorted(cells, np.arange(2 * steps + 1) * len(weights))
    tally = csr_array((counts.astype(np.float32), cells % len(weights), starts), (2 * steps, len(weights)))
    draws = []
    for block in _blocks(weights, 2 * steps):
        counts = (tally @ block).reshape(steps, 2, block.shape[1])
        draws.append(_ap(counts, truths.astype(np.float32) @ block))
    return np.concatenate(draws)


def _ap(counts: Floats, truths: Floats) -> Floats:
    """`counts` is step x (hits, false alarms) x draw. Loops over rows beat numpy's strided accumulate."""
    for earlier, step in pairwise(counts):
        step += earlier
    # In place, since fresh arrays of this size would cost as much as the arithmetic.
    hits, precision = counts[:, 0], counts[:, 1]
    precision += hits
    np.divide(hits, np.maximum(precision, 1, out=precision), out=precision)
    for later, step in pairwise(precision[::-1]):
        np.maximum(step, later, out=step)
    points = len(COCO_RECALLS)
    hits *= points - 1
    reached = np.floor(np.divide(hits, np.maximum(truths, 1), out=hits), out=hits)
    # The first step gains the recall of 0 too.
    total = np.einsum("sd,sd->d", precision[:1], reached[:1] + 1)
    total += np.einsum("sd,sd->d", precision[1:], reached[1:] - reached[:-1])
    return np.where(truths > 0, total / points, np.nan)
