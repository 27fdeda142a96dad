"""millnet's adapter: its losses and its decoding."""

import torch
from torch import Tensor, nn

from bench.adapters.common.detector import LoopDetector
from bench.adapters.common.grid import boxes_around, expected_distances, grid_points
from bench.adapters.common.imagenet import load_backbone, read_weights
from bench.adapters.common.suppression import Candidates, at, most_confident
from bench.adapters.millnet.assignment import assign
from bench.adapters.millnet.network import Millnet
from bench.adapters.millnet.pruning import pruned
from bench.adapters.millnet.settings import MillnetSettings
from bench.core.errors import BadInput
from bench.runtimes.network import Tensors
from bench.training.batches import Batch
from bench.training.overlap import ciou_loss

RESNETS: dict[tuple[int, ...], str] = {(2, 2, 2, 2): "ResNet-18", (3, 4, 6, 3): "ResNet-34"}


def decode(points: Tensor, sides: Tensor) -> Tensor:
    """Distances start below zero: a mean is slow to reach its first bin, so tiny boxes would be too big."""
    return boxes_around(points, expected_distances(sides) - 1.5)


class MillnetDetector(LoopDetector[MillnetSettings]):
    schema = MillnetSettings

    def build(self) -> nn.Module:
        return Millnet(self.settings, len(self.setup.classes), self.setup.channels)

    def start(self) -> None:
        if self.trunk or not self.settings.pretrained:
            return
        source = self.settings.source
        try:
            weights = pruned(read_weights(source), self.settings)
        except (KeyError, IndexError) as error:
            raise BadInput(f"The weights {source} are for another backbone: {error}.") from error
        load_backbone(self.model.get_submodule("backbone"), weights, source)

    def backbone(self) -> tuple[str, bool]:
        blocks, widths = self.settings.blocks, self.settings.widths[: len(self.settings.blocks)]
        name = RESNETS.get(blocks) or f"ResNet, blocks {'-'.join(map(str, blocks))}"
        if widths != (64, 128, 256, 512)[: len(blocks)]:
            name += f" ({'-'.join(map(str, widths))} wide)"
        return name, self.settings.pretrained

    def _points(self, height: int, width: int) -> Tensor:
        return grid_points(height, width, tuple(sorted(self.settings.strides)), self.device)

    def losses(self, outputs: Tensors, batch: Batch) -> dict[str, Tensor]:
        logits, sides = (output.float() for output in outputs)
        points = self._points(*batch.images.shape[1:3])
        boxes = decode(points, sides)
        owner, quality = assign(logits, boxes, points, batch, self.settings)
        labels = batch.labels.gather(1, owner).clamp(min=0)
        targets = torch.zeros_like(logits).scatter_(2, labels[..., None], quality[..., None])
        # Quality focal loss (Li et al., 2020): the score learns the overlap.
        cross_entropy = nn.functional.binary_cross_entropy_with_logits(logits, targets, reduction="none")
        total = quality.sum().clamp(min=1)
        # No more points than this are positive, so the others' boxes need no loss.
        weight, index = quality.topk(
            min(self.settings.top_k * batch.boxes.shape[1], len(points)), sorted=False
        )
        box_losses = ciou_loss(at(boxes, index), at(batch.boxes, owner.gather(1, index)))
        return {
            "cls": (cross_entropy * (logits.sigmoid() - targets).square()).sum() / total,
            "box": self.settings.box_weight * (box_losses * weight).sum() / total,
        }

    def candidates(self, outputs: Tensors, height: int, width: int, count: int) -> Candidates:
        logits, sides = outputs
        best, index, labels = most_confident(logits, count)
        return Candidates(
            decode(self._points(height, width)[index], at(sides, index).float()), best.sigmoid(), labels
        )
