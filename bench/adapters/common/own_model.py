"""The base class of a PyTorch detector that is written outside this package."""

from abc import abstractmethod
from collections.abc import Callable

from pydantic import ConfigDict
from torch import Tensor

from bench.adapters.common.detector import LoopDetector
from bench.adapters.common.settings import TorchSettings
from bench.adapters.common.suppression import Candidates, at, most_confident
from bench.core.errors import BadInput
from bench.runtimes.network import Tensors, as_tuple


class CardSettings(TorchSettings):
    """The card's own schema has already checked the keys that it adds."""

    model_config = ConfigDict(extra="allow")


class TorchDetector(LoopDetector[CardSettings]):
    """A subclass supplies `build`, `losses` and `decode`, and may load weights of its own in `start`.

    The harness adds augmentation, the training loop, EMA, checkpoints, tiling, NMS, runtimes and export.
    The network from `build` takes uint8 images, (batch, height, width, channels), and returns a tensor or
    a tuple of them. `losses` and `decode` get them as a tuple, in fp32.
    """

    schema = CardSettings
    foldable = False

    @abstractmethod
    def decode(self, outputs: Tensors, height: int, width: int) -> tuple[Tensor, Tensor]:
        """Turns the network's outputs for images of this size into boxes.

        Returns:
            Boxes as xyxy pixels, (batch, count, 4), and their scores from 0 to 1, (batch, count, classes).
        """

    def _training_pass(self, images: Tensor) -> Callable[[Tensor], Tensors]:
        forward = super()._training_pass(images)
        return lambda images: _in_fp32(forward(images))

    def candidates(self, outputs: Tensors, height: int, width: int, count: int) -> Candidates:
        boxes, scores = self.decode(_in_fp32(outputs), height, width)
        shapes = [tuple(map(int, part.shape)) for part in (boxes, scores)]
        if shapes != [(*shapes[0][:2], 4), (*shapes[0][:2], len(self.setup.classes))]:
            raise BadInput(
                f"decode must return boxes of (batch, count, 4) and scores of (batch, count, "
                f"{len(self.setup.classes)}), one for each class. It returned {shapes[0]} and {shapes[1]}."
            )
        best, index, labels = most_confident(scores, count)
        return Candidates(at(boxes, index), best, labels)


def _in_fp32(outputs: Tensor | Tensors) -> Tensors:
    return tuple(output.float() if output.is_floating_point() else output for output in as_tuple(outputs))
