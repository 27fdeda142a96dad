"""From a record back to the data that it was scored on, where that is still at hand."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any

from bench.core.errors import BadInput
from bench.records.schema import Record


class DataFinder:
    """Boards of one data set share one reading of it."""

    def __init__(self, place: str | None = None) -> None:
        self._place = place
        self._found: dict[str, Any] = {}

    def find(self, record: Record, load: Callable[[str], Any]) -> Any:
        """What `load` makes of the data's name or path. None if it is gone, or its `content` differs."""
        content = record.protocol.data
        if content not in self._found:
            with suppress(BadInput, OSError):
                data = load(self._place or record.dataset.source or record.dataset.name)
                self._found |= {data.content: data} if data else {}
        return self._found.get(content)
