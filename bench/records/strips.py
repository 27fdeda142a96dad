"""From a record back to the strips that it was scored on."""

from bench.core.errors import BadInput
from bench.core.sequences import Strips
from bench.datasets.strips.loading import load_strip_data
from bench.records.schema import Record


def scored_strips(record: Record) -> dict[str, Strips] | None:
    """By test, in the order of the run's table. None if the data is gone or has changed."""
    try:
        data = load_strip_data(record.dataset.source, record.profile)
        return data.tests() if data.content == record.protocol.data else None
    except BadInput:
        return None
