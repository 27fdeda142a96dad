"""Which samples a step trains on."""

from functools import lru_cache

import numpy as np
from numpy.typing import NDArray


def drawn_at(step: int, batch_size: int, count: int, seed: int) -> NDArray[np.int64]:
    """Every epoch holds each of `count` samples once, in a new order."""
    places = (divmod(place, count) for place in range(step * batch_size, (step + 1) * batch_size))
    return np.array([_order(seed, epoch, count)[place] for epoch, place in places])


@lru_cache(maxsize=4)
def _order(seed: int, epoch: int, count: int) -> NDArray[np.int64]:
    return np.random.default_rng([seed, 0, epoch]).permutation(count)
