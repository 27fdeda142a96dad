"""Parameters and operations of any adapter that computes in PyTorch."""

import sys
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from bench.running.timing import Readable


def count_parameters(adapter: Any) -> int | None:
    """Of the modules among its attributes."""
    if not (torch := sys.modules.get("torch")):
        return None
    attributes = getattr(adapter, "__dict__", {}).values()
    modules = torch.nn.ModuleList(value for value in attributes if isinstance(value, torch.nn.Module))
    with suppress(ValueError):  # A lazy layer has no size until it is used.
        return sum(parameter.numel() for parameter in modules.parameters()) or None
    return None


def count_gflops(adapter: Any, samples: Sequence[Readable]) -> float | None:
    """The convolutions and matrix products of one whole `predict`. A multiply-add counts as two."""
    if "torch" not in sys.modules:
        return None
    from torch.utils.flop_counter import FlopCounterMode

    by_size = sorted(samples, key=lambda sample: getattr(sample, "width", 0) * getattr(sample, "height", 0))
    # Mirrored, as in the warm-up. Whatever the counter cannot follow, the timed pass will meet and report.
    with suppress(Exception), FlopCounterMode(display=False) as counter:
        adapter.predict(by_size[len(by_size) // 2].read()[:, ::-1].copy())
        return counter.get_total_flops() / 1e9 or None
    return None
