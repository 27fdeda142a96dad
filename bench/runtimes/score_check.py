"""Whether int8 keeps the validation score: a paired test of non-inferiority. Free of torch."""

from typing import NamedTuple

import numpy as np

from bench.scoring.bootstrap import Bootstrapped, Scores

LARGEST_LOSS = 0.01
"""As measured, of the headline and of the suite's focus class."""
LARGEST_BOUND, LARGEST_FOCUS_BOUND = 0.02, 0.05
"""For the upper confidence bound of that loss. One class has fewer boxes than all of them."""
LARGEST_CLASS_LOSS = 0.02
"""No class may be shown to lose more."""
LEAST_SCORE = 0.1
"""A model that finds next to nothing has nothing to lose, whatever int8 does to it."""
ONE_SIDED_95 = 1.645


class Loss(NamedTuple):
    value: float
    margin: float

    @classmethod
    def between(cls, reference: Bootstrapped, reduced: Bootstrapped) -> Loss:
        error = max(float(np.nanstd(reference.draws - reduced.draws)), reference.least_error)
        return cls(reference.value - reduced.value, ONE_SIDED_95 * error)

    def __str__(self) -> str:
        return f"{-100 * self.value:+.1f} ± {100 * self.margin:.1f} points"


class Finding(NamedTuple):
    keeps: bool
    words: str


def cannot_tell(reference: Scores, focus: str | None) -> str:
    """Why not even equal scores would show that nothing is lost. Empty if they would."""
    for part, bound in _bounds(focus).items():
        score = reference.get(part)
        if score is None or ONE_SIDED_95 * score.least_error > bound:
            return f"the validation split is too small to tell{f' for {part}' if part else ''}"
    return "the model scores too little to tell" if reference[None].value < LEAST_SCORE else ""


def check_scores(reference: Scores, reduced: Scores, focus: str | None) -> Finding:
    """Both are scores of the same validation images, which `cannot_tell` has let pass."""
    losses = {part: Loss.between(score, reduced[part]) for part, score in reference.items()}
    bounds = _bounds(focus)
    hurt = [part for part, loss in losses.items() if loss.value - loss.margin > LARGEST_CLASS_LOSS]
    figures = ", ".join(f"{part or 'overall'} {losses[part]}" for part in dict.fromkeys([*bounds, *hurt]))
    if hurt or any(losses[part].value > LARGEST_LOSS for part in bounds):
        return Finding(False, f"loses too much ({figures})")
    if any(losses[part].value + losses[part].margin > bound for part, bound in bounds.items()):
        return Finding(False, f"the validation split is too noisy to tell ({figures})")
    return Finding(True, f"keeps the score ({figures})")


def _bounds(focus: str | None) -> dict[str | None, float]:
    return {None: LARGEST_BOUND} | ({focus: LARGEST_FOCUS_BOUND} if focus else {})
