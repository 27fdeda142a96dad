"""Checks what an adapter of any task offers and reports."""

import math
from collections.abc import Mapping

METHODS = ("fit", "predict", "save", "load")


class BrokenContract(Exception):
    """An adapter does not do what the protocol says. The message says what it did instead."""


def check_methods(adapter: object, name: str) -> None:
    if missing := [method for method in METHODS if not callable(getattr(adapter, method, None))]:
        raise BrokenContract(f"{name} lacks the method{'s' * (len(missing) > 1)} {' and '.join(missing)}.")


def checked_losses(step: int, losses: Mapping[str, float]) -> dict[str, float]:
    values = {str(name): float(value) for name, value in losses.items()}
    if not math.isfinite(sum(values.values())):
        raise BrokenContract(f"Training diverged: the loss is not finite at step {step}: {values}.")
    return values
