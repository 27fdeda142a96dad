"""Classes that are shifted or in another order."""

from collections.abc import Sequence
from math import comb, factorial

import numpy as np

from bench.core.errors import BadInput
from bench.datasets.reading.formats.coco import coco_id
from bench.scoring.alignment import Alignment, Places
from bench.scoring.misreadings.fit import BOXES_PER_TRUTH, TrueBoxes, most_confident
from bench.scoring.predictions import PredictionFile

# A detector that names classes at random would be refused less often than this.
ALPHA = 0.02
LEAST_KAPPA = 0.5
MOST_VOTERS = 50_000
# Of the votes that another order gains, the given order may keep this share.
MOST_KEPT = 0.25
ADVICE = (
    "Give the data.yaml, classes.txt or COCO file that numbers them with --ids, or put names in their place."
)


def choose_classes(
    file: PredictionFile,
    readings: Sequence[Alignment],
    image: Places,
    true: TrueBoxes,
    classes: Sequence[str],
) -> Alignment:
    """The reading that the boxes bear out. Raises if they bear out another, or an assumed one is in doubt."""
    given = readings[0]
    if not len(image):
        return given
    votes = _votes(file, given, image, true, len(classes))
    given = max(readings, key=lambda reading: (not reading.error, _agreeing(votes, reading.places).sum()))
    if (better := _better_order(votes, given.places)) is not None:
        raise BadInput(_describe(file, given, better, votes, classes))
    if given.assumed and (given.error or not _is_confirmed(votes, given.places)):
        raise BadInput(f"{file.path}: nothing says which class each number stands for. {ADVICE}")
    return given


def _votes(file: PredictionFile, given: Alignment, image: Places, true: TrueBoxes, classes: int) -> Places:
    """For each number and class, the images in which a box of that number is the first to find that class.

    A detector's mistakes in one image go together, so an image votes once.
    """
    count = min(MOST_VOTERS, 2 * BOXES_PER_TRUTH * len(true.on(image)))
    rows = most_confident(np.arange(len(image)), file.scores, count)
    truth, _ = true.found(image[rows], file.boxes[rows])
    rows, truth = rows[truth >= 0], truth[truth >= 0]
    cells = len(given.keys) * classes
    voters = np.unique(image[rows] * cells + given.rows[rows] * classes + true.label[truth])
    return np.bincount(voters % cells, minlength=cells).reshape(-1, classes)


def _agreeing(votes: Places, places: Places) -> Places:
    return np.where(places >= 0, votes[np.arange(len(votes)), places.clip(0)], 0)


def _is_confirmed(votes: Places, places: Places) -> bool:
    """Each number finds its own class most often. One may find nothing, if no other class is left for it."""
    own = _agreeing(votes, places)
    leads = (own > 0) & ((votes >= own[:, None]).sum(axis=1) == 1)
    return bool(leads.all() or leads.sum() >= votes.shape[1] - 1)


def _better_order(votes: Places, places: Places) -> Places | None:
    kept = _agreeing(votes, places)
    if (kept == votes.max(axis=1)).all():
        return None
    # Deferred: these take longer to import than a file takes to score.
    from scipy.optimize import linear_sum_assignment
    from scipy.special import bdtrc

    # A tie goes to the given order.
    numbers, labels = linear_sum_assignment(
        votes + 0.001 * (places[:, None] == np.arange(votes.shape[1])), maximize=True
    )
    better = np.full_like(places, -1)
    better[numbers] = labels
    gained = _agreeing(votes, better)
    moved = (better != places) & (votes.sum(axis=1) > 0)
    if not moved.any():
        return None
    cast, won = votes[moved].sum(), gained[moved].sum()
    # Cohen's kappa: naming every box alike agrees with the commonest class, and that shows no skill.
    expected = (
        votes[moved].sum(axis=1) @ (votes[moved].sum(axis=0)[better[moved]] * (better[moved] >= 0)) / cast
    )
    skilled = won == cast or (won - expected) >= LEAST_KAPPA * (cast - expected) > 0
    involved = min(max(2, len({*places[moved], *better[moved]} - {-1})), 100)
    orders = comb(max(votes.shape[1], involved), involved) * round(factorial(involved) / np.e)
    by_luck = bdtrc(won - 1, cast, 1 / involved) * min(orders, 10**300)
    return better if skilled and kept[moved].sum() <= MOST_KEPT * won and by_luck <= ALPHA else None


def _describe(
    file: PredictionFile, given: Alignment, better: Places, votes: Places, classes: Sequence[str]
) -> str:
    gained = _agreeing(votes, better)
    keys = sorted(np.flatnonzero(gained), key=lambda key: str(given.keys[key]).zfill(9))
    numbers = {
        int(place): coco_id(key) for key, place in zip(given.keys, given.places, strict=True) if place >= 0
    }
    pairs = [(coco_id(given.keys[key]), numbers.get(int(better[key]))) for key in keys]
    shifts = {now - meant for now, meant in pairs if isinstance(now, int) and isinstance(meant, int)}
    slip = "in another order"
    if len(shifts) == 1 and (shift := shifts.pop()):
        slip = f"too {'high' if shift > 0 else 'low'} by {abs(shift)}"
    reading = ", ".join(f"{given.keys[key]} as '{classes[better[key]]}'" for key in keys)
    numbered = all(isinstance(now, int) for now, _ in pairs)
    what, advice = ("numbers", ADVICE) if numbered else ("names", "Check the list that named them.")
    return (
        f"{file.path}: the class {what} seem to be {slip}. They score far higher with {reading}: "
        f"{gained.sum() / votes.sum():.0%} of the boxes that find a defect then have its class. {advice}"
    )
