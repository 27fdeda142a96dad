"""What the export of any task takes from their run."""

from typing import Any

import numpy as np

from bench.core.errors import BadInput
from bench.records.schema import Record

DATA_GONE = (
    "An export is checked on the run's test images, and these were not found or have changed. "
    "Name the data's place with --data."
)


def untraceable(record: Record) -> BadInput:
    return BadInput(
        f"{record.model} cannot be exported: its adapter, {record.about.adapter}, predicts with code "
        "that cannot be traced. The built-in models and Ultralytics YAMLs can."
    )


def provenance(record: Record) -> dict[str, Any]:
    told = record.model_dump(mode="json", include={"model", "suite", "profile", "variant", "seed", "recipe"})
    return told | {"dataset": record.dataset.name, "simulated": record.dataset.simulated}


def spread(items: np.ndarray, count: int) -> list[int]:
    """At most `count` items, evenly spaced from the first."""
    return items[:: max(1, len(items) // count)][:count].tolist()
