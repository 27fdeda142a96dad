"""What both kinds of export take from their run."""

from typing import Any

import numpy as np

from bench.records.schema import Record

DATA_GONE = (
    "An export is checked on the run's test images, and these are gone or have changed. "
    "If the data has moved, name its place with --data."
)


def provenance(record: Record) -> dict[str, Any]:
    told = record.model_dump(mode="json", include={"model", "suite", "profile", "variant", "seed", "recipe"})
    return told | {"dataset": record.dataset.name, "simulated": record.dataset.simulated}


def spread(items: np.ndarray, count: int) -> list[int]:
    """At most `count` items, evenly spaced from the first."""
    return items[:: max(1, len(items) // count)][:count].tolist()
