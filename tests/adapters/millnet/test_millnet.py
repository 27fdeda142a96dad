import torch

from bench.adapters.common.grid import grid_points
from bench.adapters.millnet.assignment import assign
from bench.adapters.millnet.detector import decode
from bench.adapters.millnet.settings import MillnetSettings
from bench.training.batches import Batch

TINY = {"weights": "random", "blocks": (1, 1), "widths": (8, 8), "channels": 8, "strides": (8,)}
POINTS = grid_points(64, 96, (8,), torch.device("cpu"))


def test_a_defect_between_the_points_still_trains_some():
    true = torch.tensor([[[14.5, 6, 17.5, 40], [50, 10, 90, 60], [0, 0, 0, 0]]])
    boxes = decode(POINTS, torch.zeros(1, len(POINTS), 64))
    batch = Batch(torch.empty(0), true, torch.tensor([[0, 1, -1]]))
    owner, quality = assign(
        torch.zeros(1, len(POINTS), 2), boxes, POINTS, batch, MillnetSettings(**TINY, top_k=5)
    )
    assert owner[quality > 0].bincount(minlength=3).tolist() == [5, 5, 0]
