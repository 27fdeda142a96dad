import torch
from torch import Tensor, nn
from torchvision.ops import Conv2dNormActivation, sigmoid_focal_loss

from bench.adapters import Batch, TorchDetector, Trunk, boxes_around, grid_points


class Network(nn.Module):
    def __init__(self, trunk: Trunk, classes: int) -> None:
        super().__init__()
        self.trunk = trunk
        self.head = nn.Sequential(Conv2dNormActivation(trunk.channels[0], 96), nn.Conv2d(96, classes + 4, 1))

    def forward(self, images: Tensor) -> tuple[Tensor, Tensor]:
        """Each cell's class logits, which start low, and its distances to a box's sides, in cells."""
        cells = self.head(self.trunk(images)[0]).flatten(2).transpose(1, 2)
        return cells[..., 4:] - 4, cells[..., :4] + 1


class Detector(TorchDetector):
    def build(self) -> nn.Module:
        return Network(Trunk(self.settings, self.setup.channels, strides=[16]), len(self.setup.classes))

    def decode(self, outputs: tuple[Tensor, ...], height: int, width: int) -> tuple[Tensor, Tensor]:
        return boxes_around(grid_points(height, width, (16,), self.device), outputs[1]), outputs[0].sigmoid()

    def losses(self, outputs: tuple[Tensor, ...], batch: Batch) -> dict[str, Tensor]:
        """Each defect trains the cell that is nearest to its centre."""
        points = grid_points(*batch.images.shape[1:3], (16,), self.device)
        image, place = (batch.labels >= 0).nonzero().unbind(1)
        truth, targets = batch.boxes[image, place], torch.zeros_like(outputs[0])
        cell = torch.cdist((truth[:, :2] + truth[:, 2:]) / 2, points[:, :2]).argmin(1)
        targets[image, cell, batch.labels[image, place]] = 1
        errors = boxes_around(points[cell], outputs[1][image, cell]) - truth
        return {
            "class": sigmoid_focal_loss(outputs[0], targets, reduction="sum") / max(1, len(truth)),
            "box": errors.abs().sum() / 64 / max(1, len(truth)),
        }
