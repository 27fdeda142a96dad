"""The strips that a classifier was scored on."""

from dataclasses import replace

from bench.core.sequences import Strips
from bench.datasets.strips.loading import load_strip_data
from bench.records.schema import Record
from bench.records.scored_data import DataFinder


def scored_strips(finder: DataFinder, record: Record) -> dict[str, Strips] | None:
    """By test, in the order of the run's table. None if the data is gone or has changed."""
    data = finder.find(record, lambda source: load_strip_data(source, record.profile))
    return data and replace(data, lazy=True).tests()
