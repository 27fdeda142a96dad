"""The training clock and the loss history, kept on disk so that they outlive an interruption."""

import json
import math
import time
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from statistics import fmean
from typing import NamedTuple

from bench.core.files import atomic

MOST_POINTS = 200
QUIET_ENTRY_SECONDS = 1.0


class JournalEntry(NamedTuple):
    step: int
    seconds: float
    losses: dict[str, float]


class Journal:
    """Steps that an interruption lost, and that are done again, count once."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._entries = _read(path)
        self._earlier = self._entries[-1].seconds if self._entries else 0.0
        self._start = time.monotonic()
        self.reported = False

    @property
    def seconds(self) -> float:
        return self._earlier + time.monotonic() - self._start

    def add(self, step: int, losses: Mapping[str, float]) -> None:
        if not self.reported:
            self.reported = True
            # A report without losses says where training resumes. One with losses is of a step just done.
            self._rewind(step - 1 if losses else step, starting=not losses)
        if losses or not self._entries or self.seconds - self._entries[-1].seconds > QUIET_ENTRY_SECONDS:
            self._entries.append(JournalEntry(step, self.seconds, dict(losses)))
            with self._path.open("a", encoding="utf-8") as file:
                file.write(json.dumps(self._entries[-1]) + "\n")

    def history(self) -> dict[str, list[float]]:
        """Equally long columns. A long history is shortened by averaging neighbours."""
        entries = [entry for entry in self._entries if entry.losses]
        if not entries:
            return {}
        width = math.ceil(len(entries) / MOST_POINTS)
        spans = [entries[start : start + width] for start in range(0, len(entries), width)]
        rows = [[{"total": sum(entry.losses.values())} | entry.losses for entry in span] for span in spans]
        names = [name for name in rows[0][0] if all(name in row for span in rows for row in span)]
        columns = {
            name: [float(f"{fmean(row[name] for row in span):.6g}") for span in rows] for name in names
        }
        return columns | {"step": [float(span[-1].step) for span in spans]}

    def _rewind(self, step: int, starting: bool) -> None:
        self._entries = [entry for entry in self._entries if entry.step <= step]
        self._earlier = self._entries[-1].seconds if self._entries else 0.0
        if starting and self._entries:
            self._start = time.monotonic()  # Getting ready was counted the first time.
        with atomic(self._path) as draft:
            draft.write_text("".join(json.dumps(entry) + "\n" for entry in self._entries), encoding="utf-8")


def _read(path: Path) -> list[JournalEntry]:
    entries = []
    # A kill can cut the last line short.
    with suppress(FileNotFoundError, ValueError), path.open(encoding="utf-8") as file:
        for line in file:
            entries.append(JournalEntry(*json.loads(line)))
    return entries
