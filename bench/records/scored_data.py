"""From a record back to the data that it was scored on.

A record may be anyone's, so no path in it is followed.
"""

import os
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from bench.core.errors import BadInput
from bench.core.folders import cache
from bench.core.hashing import hash_value
from bench.core.outputs import check_outside_data, protect
from bench.datasets.locating import SIMULATOR, YAML_FILES, home_of, locate, shipped_card
from bench.records.schema import DataSummary, Record


def is_public(data: DataSummary) -> bool:
    """Simulated, or a set that anyone can fetch. All other data is the user's own."""
    card = shipped_card(data.name)
    return data.simulated or bool(card and card.source and data.source in (None, data.name))


def remember_place(content: str, name_or_path: str | None) -> None:
    """Notes, on this machine only, where a user has said that some data is. No command then writes there."""
    if name_or_path:
        if folder := _data_folder(name_or_path):
            protect(folder)
        path = Path(name_or_path).expanduser()
        _note(content).write_bytes(bytes(path.absolute()) if path.exists() else os.fsencode(name_or_path))


def check_results_outside(results: Path, name_or_path: str | None) -> None:
    if name_or_path:
        check_outside_data(results, [Path(name_or_path).expanduser()], _data_folder(name_or_path))
    else:
        check_outside_data(results)


def _data_folder(name_or_path: str) -> Path | None:
    try:
        place = locate(name_or_path).path
    except BadInput:
        return None
    # A lone label file may lie anywhere, such as among downloads. A data.yaml marks its folder.
    return (place.parent if place.suffix.lower() in YAML_FILES else place).resolve()


class DataFinder:
    """Boards of one data set share one reading of it."""

    def __init__(self, place: str | None = None, private: bool = True) -> None:
        """`place` is where the user says that it is. With `private`, the user's own data is found too."""
        self._place, self._private = place, private
        self._found: dict[str, Any] = {}

    def may_show(self, record: Record) -> bool:
        return self._private or is_public(record.dataset)

    def find(self, record: Record, load: Callable[[str], Any]) -> Any:
        """What `load` makes of the data's name or path. None if it is gone, or its `content` differs."""
        content = record.protocol.data
        for place in self._places(record):
            if content not in self._found:
                with suppress(BadInput, OSError):
                    data = load(place)
                    self._found |= {data.content: data} if data else {}
        return self._found.get(content)

    def _places(self, record: Record) -> Iterator[str]:
        yield from filter(None, [self._place])
        if record.dataset.simulated:
            yield SIMULATOR
        elif (card := shipped_card(record.dataset.name)) and (card.source or self._private):
            yield str(home_of(card))
        if self._private and (note := _note(record.protocol.data)).exists():
            yield os.fsdecode(note.read_bytes())


def _note(content: str) -> Path:
    return cache("data_places") / hash_value(content)
