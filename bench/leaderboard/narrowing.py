"""Narrowing runs to the suite, profile or model that a command names."""

from collections.abc import Collection, Sequence

from bench.core.errors import BadInput, unknown
from bench.records.store import Run


def having(runs: Sequence[Run], field: str, wanted: Collection[str], lead: str) -> list[Run]:
    """Those with a wanted value in a field of the record. `lead` opens the error if none has one."""
    present = {getattr(run.record, field) for run in runs}
    for value in wanted:
        if value not in present:
            raise BadInput(f"{lead} {unknown(field, value, present - {''})}")
    return [run for run in runs if getattr(run.record, field) in wanted]
