"""The greedy k-centre coreset, by matrix products.

The plain algorithm passes over all points for each centre that it picks, and waits on memory. Here the picks
are made among the farthest few points, for as long as no other point could be farther. One matrix product
then brings the others up to date. The picks are those of the plain algorithm.
"""

import math
from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor

CANDIDATES = 1024
BLOCK = 1024
POOL_NUMBERS = 1 << 26


def nearest(points: Tensor, centres: Tensor) -> Tensor:
    """The squared distance from each of the points, (n, width), to the nearest of the centres, (m, width)."""
    halves = centres.square().sum(1) / -2
    closeness = [torch.addmm(halves, block, centres.T).amax(1) for block in points.split(BLOCK)]
    return (torch.linalg.vector_norm(points, dim=1).square() - 2 * torch.cat(closeness)).clamp(min=0)


def greedy_coreset(
    points: Tensor, count: int, first: int = 0, report: Callable[[int], None] = lambda done: None
) -> Tensor:
    """The rows of `count` points, each of which is the farthest from those before it.

    Args:
        points: Shape (n, width).
        count: At most n.
        first: The row to start from.
        report: Takes the number of points picked so far.
    """
    distances = torch.full((len(points),), torch.inf, device=points.device)
    picked = [torch.tensor([first], device=points.device)]
    while (done := sum(map(len, picked))) < count:
        report(done)
        distances = torch.minimum(distances, nearest(points, points[picked[-1]]))
        distances[picked[-1]] = -1
        farthest, rows = distances.topk(min(CANDIDATES, len(points) - done))
        picked.append(rows[_certain_picks(points[rows], farthest, count - done)])
    return torch.cat(picked)


def _certain_picks(candidates: Tensor, distances: Tensor, most: int) -> list[int]:
    """`distances` fall, and the last of them is a bound on that of every point that is no candidate."""
    between = torch.cdist(candidates, candidates).square().cpu().numpy()
    left, bound = distances.cpu().numpy().copy(), float(distances[-1])
    picks: list[int] = []
    while len(picks) < most and left[pick := int(left.argmax())] >= bound:
        picks.append(pick)
        left = left.clip(max=between[pick])
        left[pick] = -1
    return picks


class Pool:
    """Gathers points in bounded memory: whenever it is full, it is replaced by its own coreset."""

    def __init__(self, share: float, most: int, seed: int, report: Callable[[int], None]) -> None:
        """The final coreset has this `share` of all points, and at `most` so many."""
        self._share, self._most, self._report = share, most, report
        self._random = np.random.default_rng(seed)
        self._parts: list[Tensor] = []
        self._held = self._seen = 0

    def add(self, points: Tensor) -> None:
        self._parts.append(points)
        self._held += len(points)
        self._seen += len(points)
        if self._held > max(POOL_NUMBERS // points.shape[1], 4 * self._most):
            self._reduce(self._most)

    def coreset(self) -> Tensor:
        return self._reduce(min(self._most, math.ceil(self._share * self._seen)))

    def _reduce(self, count: int) -> Tensor:
        points = torch.cat(self._parts)
        self._parts.clear()
        kept = points[greedy_coreset(points, count, int(self._random.integers(len(points))), self._report)]
        self._parts, self._held = [kept], count
        return kept
