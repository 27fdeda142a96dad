import math

import pytest
import torch
from torchvision.ops import complete_box_iou_loss

from bench.adapters.mmdetection import losses
from bench.adapters.mmdetection.framework import MODELS
from bench.training.overlap import ciou_loss, iou


def random_boxes(count, seed):
    corners = (
        torch.rand(count, 2, 2, generator=torch.Generator().manual_seed(seed), dtype=torch.float64) * 100
    )
    return corners.sort(1).values.flatten(1)


def by_hand(box, true):
    """Eq. 2 to 5 for one pair, in plain Python."""
    (w, h), (true_w, true_h) = ((b[2] - b[0], b[3] - b[1]) for b in (box, true))
    across, down = (max(0, min(box[i + 2], true[i + 2]) - max(box[i], true[i])) for i in (0, 1))
    overlap = across * down / (w * h + true_w * true_h - across * down)
    rho = math.dist((box[0] + w / 2, box[1] + h / 2), (true[0] + true_w / 2, true[1] + true_h / 2))
    c = math.hypot(*(max(box[i + 2], true[i + 2]) - min(box[i], true[i]) for i in (0, 1)))
    v = 4 / math.pi**2 * (math.atan(true_w / true_h) - math.atan(w / h)) ** 2
    return overlap, 1 - overlap + rho**2 / c**2 + v * v / (1 - overlap + v)


def test_iou_and_ciou_follow_the_equations():
    boxes, true = random_boxes(300, 0), random_boxes(300, 1)
    expected = torch.tensor(
        list(map(by_hand, boxes.tolist(), true.tolist(), strict=True)), dtype=torch.float64
    )
    assert (expected[:, 0] == 0).any() and (expected[:, 0] > 0.3).any()
    torch.testing.assert_close(torch.stack([iou(boxes, true), ciou_loss(boxes, true)], 1), expected)


def test_ciou_equals_torchvision_in_value_and_gradient():
    boxes, true = random_boxes(300, 2).requires_grad_(), random_boxes(300, 3)
    ours, theirs = ciou_loss(boxes, true), complete_box_iou_loss(boxes, true)
    torch.testing.assert_close(ours, theirs, atol=1e-6, rtol=1e-6)
    gradients = [torch.autograd.grad(loss.sum(), boxes)[0] for loss in (ours, theirs)]
    torch.testing.assert_close(*gradients, atol=1e-6, rtol=1e-5)


def test_iou_gradient_equals_finite_differences():
    assert torch.autograd.gradcheck(iou, (random_boxes(30, 4).requires_grad_(), random_boxes(30, 5)))


@pytest.mark.parametrize("name", ["LinearIoULoss", "CompleteIoULoss"])
@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16, torch.float16])
@pytest.mark.parametrize(
    ("box", "true", "least", "most"),
    [
        ([10, 10, 3000, 900], [10, 10, 3000, 900], 0, 0.01),
        ([5, 5, 5, 5], [0, 0, 10, 10], 1, 3),
        ([5, 0, 5, 10], [0, 0, 10, 10], 1, 3),
        ([0, 5, 10, 5], [0, 0, 10, 10], 1, 3),
        ([0, 0, 10, 10], [5, 5, 5, 5], 1, 3),
        ([5, 5, 5, 5], [5, 5, 5, 5], 1, 3),
    ],
)
def test_degenerate_boxes_give_finite_losses_and_gradients(name, dtype, box, true, least, most):
    predicted = torch.tensor([box], dtype=dtype, requires_grad=True)
    loss = MODELS.build({"type": name})(predicted, torch.tensor([true], dtype=dtype))
    loss.backward()
    assert least <= loss.item() <= most
    assert predicted.grad.isfinite().all()


def test_weights_and_the_average_follow_mmdetection():
    boxes, true = random_boxes(20, 6).float(), random_boxes(20, 7).float()
    weight = (torch.arange(20) % 2).float()[:, None].expand(-1, 4)
    theirs = MODELS.build({"type": "IoULoss", "mode": "linear", "loss_weight": 10})
    ours = losses.LinearIoULoss(loss_weight=10)
    torch.testing.assert_close(
        ours(boxes, true, weight, avg_factor=50), theirs(boxes, true, weight, avg_factor=50)
    )


@pytest.mark.parametrize("epsilon", [0.0, 0.1, 0.3])
def test_label_smoothing_follows_equation_8(epsilon):
    logits, labels = torch.randn(40, 7, requires_grad=True), torch.randint(7, (40,))
    q = torch.full((40, 7), epsilon / 6).scatter(1, labels[:, None], 1 - epsilon)
    loss = MODELS.build({"type": "SmoothedCrossEntropyLoss", "epsilon": epsilon})(logits, labels)
    loss.backward()
    torch.testing.assert_close(loss, -(q * logits.softmax(1).log()).sum(1).mean())
    torch.testing.assert_close(logits.grad, (logits.softmax(1) - q) / 40)
