"""Scores on the ROC curve, for a test set and for each of its bootstrap draws."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from bench.scoring.bootstrap import Bootstrapped, bootstrap_groups

Counts = NDArray[np.floating]
"""Items at each score, from the highest down, with a column for each draw."""
Measure = Callable[[Counts, Counts], NDArray[np.floating]]
"""From the counts of positives and of negatives to a score for each draw."""
Rows = NDArray[np.bool_]


def area(positives: Counts, negatives: Counts) -> NDArray[np.floating]:
    """AUROC: the chance that a positive outscores a negative, with ties counted as half."""
    above = positives.cumsum(axis=0) - positives / 2
    return (above * negatives).sum(axis=0) / (positives.sum(axis=0) * negatives.sum(axis=0))


def recall_at(positives: Counts, negatives: Counts, share: float) -> NDArray[np.floating]:
    """The highest recall of any threshold that at most this share of the negatives pass."""
    allowed = np.floor((share * negatives.sum(axis=0, dtype=np.float64)).round(9))
    return (positives * (negatives.cumsum(axis=0) <= allowed)).sum(axis=0) / positives.sum(axis=0)


def roc_counts(scores: NDArray[np.floating], positive: Rows, negative: Rows) -> tuple[Counts, Counts]:
    one_group = np.zeros(len(scores), int)
    return _tally(scores, positive, one_group).toarray(), _tally(scores, negative, one_group).toarray()


def on_roc(measure: Measure, scores: NDArray[np.floating], positive: Rows, negative: Rows) -> float | None:
    """None without items of both kinds. An item may be of neither."""
    return (
        measure(*roc_counts(scores, positive, negative)).item() if positive.any() and negative.any() else None
    )


def area_under_roc(labels: Rows, scores: NDArray[np.floating]) -> float | None:
    return on_roc(area, scores, labels, ~labels)


def bootstrap_roc(
    measure: Measure, scores: NDArray[np.floating], positive: Rows, negative: Rows, groups: np.ndarray
) -> Bootstrapped:
    """A score is as unsure as its scarcer side makes it, so that side gives its items and its groups."""
    group = np.unique(groups, return_inverse=True)[1]
    tallies = [_tally(scores, rows, group).astype(np.float32) for rows in (positive, negative)]

    def drawn(weights: NDArray[np.float32]) -> NDArray[np.floating]:
        positives, negatives = (tally @ weights for tally in tallies)
        with np.errstate(invalid="ignore"):
            return np.where(negatives.any(axis=0), measure(positives, negatives), np.nan)

    value = measure(*roc_counts(scores, positive, negative)).item()
    return bootstrap_groups(value, drawn, [tally.sum(axis=0) for tally in tallies], len(scores))


def _tally(scores: NDArray[np.floating], rows: Rows, group: NDArray[np.integer]) -> csr_array:
    """How many of these rows each group has at each score."""
    levels, level = np.unique(-scores, return_inverse=True)
    return csr_array((np.ones(rows.sum()), (level[rows], group[rows])), shape=(len(levels), group.max() + 1))
