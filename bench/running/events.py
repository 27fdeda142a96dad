"""What a running job tells the driver."""

from collections.abc import Callable
from typing import NamedTuple


class Event(NamedTuple):
    stage: str
    done: int = 0
    total: int = 0
    """0 in a stage that has no count."""
    loss: float | None = None


Listener = Callable[[Event | None], None]
"""Called with each event, and with None several times a second between them. It may raise `Stopped`."""


class Stopped(Exception):
    """The sweep is ending, and the job is to be left as it stands."""
