"""What the user asks of the gate, beyond "no worse than noise"."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

from bench.core.errors import BadInput


@dataclass(frozen=True)
class Limits:
    """All are fractions."""

    max_drop: float = 0.05
    floors: Mapping[str | None, float] = field(default_factory=dict)
    """For the headline under None, else for the class or test set."""
    max_slowdown: float | None = None


def parse_limits(max_drop: float, floors: Iterable[str], max_slowdown: float | None) -> Limits:
    """From points and per cent, as the command line gives them."""
    if not 0 <= max_drop <= 100:
        raise BadInput(f"--max-drop takes points from 0 to 100, not {max_drop}.")
    if max_slowdown is not None and not max_slowdown >= 0:
        raise BadInput(f"--max-slowdown takes a percentage of 0 or more, not {max_slowdown}.")
    return Limits(
        max_drop / 100, dict(map(_floor, floors)), None if max_slowdown is None else max_slowdown / 100
    )


def _floor(text: str) -> tuple[str | None, float]:
    name, _, number = text.rpartition("=")
    try:
        points = float(number)
    except ValueError:
        raise BadInput(
            f"--floor takes POINTS or CLASS=POINTS, such as 60 or roll_mark=50, not '{text}'."
        ) from None
    # A fraction taken for points would be a floor that nothing could fall through.
    if not 1 < points <= 100:
        raise BadInput(f"--floor {text}: give points above 1 and up to 100, such as 60 for a score of 0.6.")
    return name.strip() or None, points / 100
