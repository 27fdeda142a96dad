import torch

from bench.adapters.common.grid import grid_points
from bench.adapters.millnet.assignment import assign
from bench.adapters.millnet.detector import MillnetDetector, decode
from bench.adapters.millnet.settings import MillnetSettings
from bench.adapters.protocol import Setup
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


def test_with_mirrors_a_mirrored_image_gives_mirrored_boxes():
    model = MillnetDetector(Setup(TINY | {"mirrors": True}, ("a",))).model.eval()
    torch.nn.init.normal_(model.heads[0][-1].weight, std=5)
    image = torch.randint(256, (1, 64, 96, 1), dtype=torch.uint8)
    with torch.no_grad():
        plain, mirrored = (decode(POINTS, model(view)[1]).view(8, 12, 4) for view in (image, image.flip(2)))
    left, top, right, bottom = mirrored.flip(1).unbind(-1)
    torch.testing.assert_close(
        torch.stack([96 - right, top, 96 - left, bottom], -1), plain, atol=1e-3, rtol=1e-4
    )


def test_mirrors_keep_a_box_whose_sides_reach_one_distance_by_different_bins():
    plain, mirrored = (
        MillnetDetector(Setup(TINY | {"mirrors": mirrors}, ("a",))).model.eval() for mirrors in (False, True)
    )
    sides = torch.full((4, 16), -20.0)
    sides[:2, [0, 10]] = 0
    sides[2:, [2, 8]] = 0
    sides[2:, 0] = -8
    image = torch.zeros(1, 64, 96, 1, dtype=torch.uint8)
    with torch.no_grad():
        for model in (plain, mirrored):
            model.heads[0][-1].weight.zero_()
            model.heads[0][-1].bias[1:] = sides.flatten()
        boxes = [decode(POINTS, model(image)[1]) for model in (plain, mirrored)]
    torch.testing.assert_close(*boxes, atol=0.05, rtol=0)
