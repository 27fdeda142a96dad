"""Checks a detector's output, and copies it into the contract's form."""

from typing import Any

import numpy as np

from bench.core.detection import Detections
from bench.running.adapter_checks import BrokenContract


def checked_detections(output: Any, classes: int, cap: int) -> Detections:
    """Keeps the `cap` most confident boxes, so that every adapter has the same allowance."""
    try:
        boxes, scores, labels = (np.array(on_host(column), dtype=np.float64) for column in output)
    except (TypeError, ValueError) as error:
        raise BrokenContract(
            f"predict must return Detections(boxes, scores, labels), three arrays of numbers, "
            f"and this {type(output).__name__} is not that: {error}"
        ) from None
    if boxes.size == scores.size == labels.size == 0:
        return Detections.none()
    if scores.ndim != 1 or boxes.shape != (len(scores), 4) or labels.shape != scores.shape:
        raise BrokenContract(
            "predict must return boxes, scores and labels of the shapes (n, 4), (n,) and (n,), "
            f"not {boxes.shape}, {scores.shape} and {labels.shape}."
        )
    faults = {
        "a box that is not finite": ~np.isfinite(boxes).all(axis=1),
        "a score that is not finite": ~np.isfinite(scores),
        "a box that ends before it starts (is it xywh, not xyxy?)": (boxes[:, 2:] < boxes[:, :2]).any(axis=1),
        f"a label that is no index from 0 to {classes - 1}": ~np.isin(labels, np.arange(classes)),
    }
    for fault, rows in faults.items():
        if rows.any():
            row = rows.argmax()
            raise BrokenContract(
                f"predict returned {fault}: "
                f"box {boxes[row].tolist()}, score {scores[row]}, label {labels[row]:g}."
            )
    kept = np.sort(np.argsort(-scores, kind="stable")[:cap])
    return Detections(
        boxes[kept].astype(np.float32), scores[kept].astype(np.float32), labels[kept].astype(np.int64)
    )


def on_host(column: Any) -> Any:
    """Takes tensors as well as arrays, without importing torch."""
    return column.detach().cpu().double().numpy() if hasattr(column, "detach") else column
