"""Checks an anomaly model's output, and copies it into the contract's form."""

from typing import Any

import numpy as np

from bench.core.anomaly import Anomaly
from bench.running.adapter_checks import BrokenContract
from bench.tasks.detection.outputs import on_host


def checked_anomaly(output: Any) -> Anomaly:
    if not isinstance(output, Anomaly):
        raise BrokenContract(f"predict must return an Anomaly(score, heat), not a {type(output).__name__}.")
    try:
        score = np.array(on_host(output.score), np.float64).item()
        heat = None if output.heat is None else np.array(on_host(output.heat), np.float32)
    except (TypeError, ValueError) as error:
        raise BrokenContract(
            f"An Anomaly holds one number, and an array of numbers or None: {error}"
        ) from None
    if heat is not None and (heat.ndim != 2 or not heat.size):
        raise BrokenContract(f"An Anomaly's heat must have the shape (rows, columns), not {heat.shape}.")
    if not np.isfinite(score) or (heat is not None and not np.isfinite(heat).all()):
        raise BrokenContract("predict returned a score or a heat map that is not finite.")
    return Anomaly(score, heat)
