"""Folding batch normalisation into the convolution before it, which saves a pass over every activation.

Both functions take the order in which modules were registered for the order in which they run,
as holds for ResNets and for the layers that this package builds.
A module with `foldable = False` is left alone.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from itertools import pairwise

from torch import Tensor, nn
from torch.nn.utils.fusion import fuse_conv_bn_eval


def _pairs(model: nn.Module) -> Iterator[tuple[nn.Module, str, str]]:
    if not getattr(model, "foldable", True):
        return
    children = list(model.named_children())
    for (first, conv), (second, norm) in pairwise(children):
        # timm's subclasses of it include an activation.
        if isinstance(conv, nn.Conv2d) and type(norm) is nn.BatchNorm2d and not norm.training:
            yield model, first, second
    for _, child in children:
        yield from _pairs(child)


def fold(model: nn.Module) -> None:
    """For good, in a model that will only predict."""
    for parent, conv, norm in _pairs(model):
        setattr(parent, conv, fuse_conv_bn_eval(getattr(parent, conv), getattr(parent, norm)))
        setattr(parent, norm, nn.Identity())


@contextmanager
def folded_while_training(model: nn.Module) -> Iterator[None]:
    """For the layers whose statistics are frozen. Weights and gradients stay what they were."""
    pairs = [(getattr(parent, conv), getattr(parent, norm)) for parent, conv, norm in _pairs(model.train())]
    for conv, norm in pairs:
        conv.forward, norm.forward = partial(_folded_convolution, conv, norm), nn.Identity().forward
    try:
        yield
    finally:
        for conv, norm in pairs:
            del conv.forward, norm.forward


def _folded_convolution(conv: nn.Conv2d, norm: nn.BatchNorm2d, inputs: Tensor) -> Tensor:
    if conv.weight.numel() > inputs.numel():
        # Deep in a network, on small images, a pass over the weights is the dearer one.
        return nn.BatchNorm2d.forward(norm, nn.Conv2d.forward(conv, inputs))
    assert norm.running_mean is not None and norm.running_var is not None
    gain = norm.weight * (norm.running_var + norm.eps).rsqrt()
    centre = norm.running_mean if conv.bias is None else norm.running_mean - conv.bias
    return conv._conv_forward(inputs, conv.weight * gain[:, None, None, None], norm.bias - centre * gain)
