"""Whether two sets of predictions are the same, but for rounding."""

from typing import NamedTuple

import numpy as np

from bench.records.schema import Record

PYTORCH = "the run's weights in PyTorch"


class Disagreement(Exception):
    """The written file does not predict what the run did."""


class Tolerance(NamedTuple):
    score: float
    overlap: float
    share: float
    """Rounding can swap two nearly equal candidates, so not quite every box has to agree."""


SAME_ARITHMETIC = Tolerance(score=2e-4, overlap=0.95, share=0.95)
RECORDED_IN = {"fp32": Tolerance(0.01, 0.8, 0.9), "int8": Tolerance(0.1, 0.4, 0.75)}


def recorded_tolerance(record: Record) -> tuple[str, Tolerance]:
    """The file computes in fp32, which the run's own runtime may not have."""
    precision = record.runtime.precision if record.runtime else "fp32"
    tolerance = RECORDED_IN.get(precision, Tolerance(0.1, 0.4, 0.9))
    return f"the run's recorded predictions ({precision})", tolerance


class Agreement(NamedTuple):
    against: str
    unit: str
    compared: int
    agreeing: int


def require_agreement(agrees: np.ndarray, unit: str, against: str, tolerance: Tolerance) -> Agreement:
    """`agrees` has an entry for each box or strip that was compared."""
    check = Agreement(against, unit, len(agrees), int(agrees.sum()))
    if check.compared and check.agreeing < max(1, int(tolerance.share * check.compared)):
        raise Disagreement(
            f"The exported model disagrees with {against}: {check.agreeing:,} of {check.compared:,} {unit} "
            f"agree, and {tolerance.share:.0%} must."
        )
    return check
