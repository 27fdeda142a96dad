"""Tells a worker that hangs from one that is slow."""

import time
from contextlib import suppress

import psutil

from bench.running.worker.events import Event

BUSY_PATIENCE = 3
SLOWDOWN = 20
"""A busy worker hangs once one step outlasts these multiples of the patience and of its longest step."""
BUSY_SHARE = 0.02


class HangWatch:
    def __init__(self, pid: int, patience: float) -> None:
        self._process = psutil.Process(pid)
        self._patience = patience
        self._last = Event("")
        self._longest_step: float | None = None
        self._heard = self._checked = time.monotonic()
        self._used: float | None = None

    def hear(self, event: Event) -> None:
        now = time.monotonic()
        counting = event.stage == self._last.stage and self._last.total
        if not (counting and self._last.done <= event.done < event.total):
            self._longest_step = None
        elif event.done > self._last.done:
            self._longest_step = max(self._longest_step or 0, now - self._heard)
        self._last, self._heard, self._checked, self._used = event, now, now, None

    def hangs(self) -> bool:
        """An adapter need not report, so silence alone proves nothing while the processor is in use."""
        now = time.monotonic()
        longest, silence = self._longest_step, now - self._heard
        if longest is not None and silence > max(BUSY_PATIENCE * self._patience, SLOWDOWN * longest):
            return True
        if now - self._checked < self._patience / 2:
            return False
        used = self._processor_seconds()
        idle = self._used is not None and abs(used - self._used) < BUSY_SHARE * (now - self._checked)
        self._checked, self._used = now, used
        return idle

    def complaint(self) -> str:
        silence = time.monotonic() - self._heard
        return f"The worker hung while {self._last.stage}: no progress for {silence:.0f} s (see --patience)."

    def _processor_seconds(self) -> float:
        seconds = 0.0
        for process in self._process.children(recursive=True):
            with suppress(psutil.Error):
                seconds += sum(process.cpu_times()[:4])
        return seconds
