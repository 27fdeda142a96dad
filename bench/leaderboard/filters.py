"""Filtering runs by the suite, data set, profile or model that a command names."""

from collections.abc import Collection, Sequence
from operator import attrgetter

from bench.core.errors import BadInput, unknown
from bench.records.store import Run


def having(runs: Sequence[Run], field: str, wanted: Collection[str], lead: str) -> list[Run]:
    """Those with a wanted value in a field of the record. `lead` opens the error if none has one."""
    value_of = attrgetter("record.dataset.name" if field == "data set" else f"record.{field}")
    present = set(map(value_of, runs))
    for value in wanted:
        if value not in present:
            raise BadInput(f"{lead} {unknown(field, value, present - {''})}")
    return [run for run in runs if value_of(run) in wanted]
