"""The training clock, the losses and the validation curve, kept on disk to outlive an interruption."""

import json
import math
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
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
    score: float | None = None


class Journal:
    """Steps that an interruption lost, and that are done again, count once."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._entries = _read(path)
        self._earlier = self._entries[-1].seconds if self._entries else 0.0
        self._start = time.monotonic()
        self.reported = False
        self.paused_seconds = 0.0

    @property
    def seconds(self) -> float:
        return self._earlier + time.monotonic() - self._start

    @contextmanager
    def paused(self) -> Iterator[None]:
        start = time.monotonic()
        yield
        pause = time.monotonic() - start
        self._start += pause
        self.paused_seconds += pause

    def add(self, step: int, losses: Mapping[str, float], score: float | None = None) -> None:
        news = bool(losses) or score is not None
        if not self.reported:
            self.reported = True
            # A report without news says where training resumes. Any other is of a step just done.
            self._rewind(step - 1 if news else step, starting=not news)
        if news or not self._entries or self.seconds - self._entries[-1].seconds > QUIET_ENTRY_SECONDS:
            self._entries.append(JournalEntry(step, self.seconds, dict(losses), score))
            with self._path.open("a", encoding="utf-8") as file:
                file.write(json.dumps(self._entries[-1]) + "\n")

    def scores(self) -> dict[int, float]:
        """The validation curve, by step."""
        return {entry.step: entry.score for entry in self._entries if entry.score is not None}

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
