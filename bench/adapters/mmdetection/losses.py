"""Luo et al.'s losses, in MMDetection's registry and with its calling convention."""

from typing import Any

from torch import Tensor, nn

from bench.adapters.mmdetection.framework import MODELS
from bench.training.overlap import ciou_loss, iou


class _WeightedLoss(nn.Module):
    def __init__(self, loss_weight: float = 1.0) -> None:
        super().__init__()
        self.loss_weight = loss_weight

    def each(self, predicted: Tensor, true: Tensor) -> Tensor:
        raise NotImplementedError

    def forward(
        self,
        predicted: Tensor,
        true: Tensor,
        weight: Tensor | None = None,
        avg_factor: Tensor | float | None = None,
        **unused: Any,
    ) -> Tensor:
        losses = self.each(predicted.float(), true)
        if weight is not None:
            # MMDetection gives a box a weight for each coordinate.
            losses = losses * (weight.mean(-1) if weight.ndim > losses.ndim else weight)
        return (
            self.loss_weight * losses.sum() / (max(1, losses.numel()) if avg_factor is None else avg_factor)
        )


@MODELS.register_module()
class LinearIoULoss(_WeightedLoss):
    """1 - IoU."""

    def each(self, predicted: Tensor, true: Tensor) -> Tensor:
        return 1 - iou(predicted, true.float())


@MODELS.register_module()
class CompleteIoULoss(_WeightedLoss):
    """Eq. 3 to 5. MMDetection's own `CIoULoss` zeroes alpha at IoU <= 0.5, and clamps the loss."""

    def each(self, predicted: Tensor, true: Tensor) -> Tensor:
        return ciou_loss(predicted, true.float())


@MODELS.register_module()
class SmoothedCrossEntropyLoss(_WeightedLoss):
    """Eq. 7 with the labels of eq. 8, where K counts the background."""

    def __init__(self, epsilon: float, loss_weight: float = 1.0) -> None:
        super().__init__(loss_weight)
        self.epsilon = epsilon

    def each(self, predicted: Tensor, true: Tensor) -> Tensor:
        classes = predicted.shape[1]
        # PyTorch spreads its share over all K classes, and eq. 8 over the K - 1 wrong ones.
        smoothing = self.epsilon * classes / (classes - 1)
        return nn.functional.cross_entropy(predicted, true, reduction="none", label_smoothing=smoothing)
