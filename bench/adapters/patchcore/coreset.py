"""The greedy k-centre coreset, by matrix products.

The plain algorithm passes over all points for each centre that it picks, and waits on memory. Here the picks
are made among the farthest few points, for as long as no other point could be farther. One matrix product
then brings the others up to date. The picks are those of the plain algorithm.
"""

from collections.abc import Callable

import torch
from torch import Tensor

CANDIDATES = 1024
BLOCK = 1024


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
