"""What a running job tells the driver."""

import json
import os
import time
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

EVENT_SECONDS = 0.25


class Event(NamedTuple):
    stage: str
    done: int = 0
    total: int = 0
    """0 in a stage that has no count."""
    loss: float | None = None
    scalars: Mapping[str, Sequence[float]] = {}
    """For TensorBoard: the latest step and value of each tag. Any event may be dropped, so each has all."""


Listener = Callable[[Event | None], None]
"""Called with each event, and with None several times a second between them. It may raise `Stopped`."""


class Stopped(Exception):
    """The sweep is ending, and the job is to be left as it stands."""


class EventSender:
    """Passes progress to the driver: every change of stage, and a few counts a second."""

    def __init__(self, descriptor: int) -> None:
        self._descriptor = descriptor
        self._last = Event("")
        self._sent = 0.0
        self._scalars: dict[str, Sequence[float]] = {}

    def note(self, step: int, scalars: Mapping[str, float], urgent: bool = False) -> None:
        """They go out with the next event. `urgent` keeps that one from being dropped."""
        self._scalars |= {tag: (step, value) for tag, value in scalars.items()}
        if urgent:
            self._sent = 0.0

    def send(self, stage: str, done: int = 0, total: int = 0, loss: float | None = None) -> None:
        same = (stage, total) == (self._last.stage, self._last.total) and done >= self._last.done
        self._last = Event(
            stage, done, total, self._last.loss if same and loss is None else loss, self._scalars
        )
        if not same or done == total or time.monotonic() - self._sent > EVENT_SECONDS:
            self._sent = time.monotonic()
            os.write(self._descriptor, json.dumps(self._last).encode() + b"\n")

    def failure(self, cause: str) -> None:
        """Not through a file, since the cause may be a full disk."""
        os.write(self._descriptor, json.dumps({"cause": cause}).encode() + b"\n")


def received(line: bytes) -> Event | str:
    """What a `EventSender` wrote: an event, or the cause of a failure."""
    message = json.loads(line)
    return message["cause"] if isinstance(message, dict) else Event(*message)
