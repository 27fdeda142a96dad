"""The contract of the anomaly task. Its samples are detection's, and a good one has no box."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray


class Anomaly(NamedTuple):
    """How unlike the good images one image is."""

    score: float
    """Any finite number, higher for a likelier defect. The harness chooses the threshold."""
    heat: NDArray[np.floating] | None = None
    """Shape (rows, columns), higher where the image is stranger. It covers the image, at any resolution."""
