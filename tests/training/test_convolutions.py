import pytest
import torch
from torch import nn

from bench.training import winograd
from bench.training.convolutions import faster_convolutions


def passes(layer, maps, pull):
    output = layer(maps).mul_(2)  # In place, as an activation may be.
    return output, *torch.autograd.grad(output, [maps, *layer.parameters()], pull)


def assert_same(ours, theirs):
    for one, other in zip(ours, theirs, strict=True):
        torch.testing.assert_close(one, other, atol=5e-5 * other.abs().max().item(), rtol=0)


def example(shape, **options):
    torch.manual_seed(0)
    layer = nn.Conv2d(shape[1], 80, 3, padding=1, **options)
    return layer, torch.randn(shape, requires_grad=True), torch.randn(shape[0], 80, *shape[2:])


@pytest.mark.parametrize(
    ("shape", "side"),
    [((4, 64, 16, 16), 4), ((4, 72, 23, 31), 4), ((16, 80, 6, 6), 3), ((12, 80, 10, 14), 5)],
)
@pytest.mark.parametrize("bias", [True, False])
def test_winograd_equals_the_direct_convolution(shape, side, bias, monkeypatch):
    layer, maps, pull = example(shape, bias=bias)
    direct = passes(layer, maps, pull)
    assert winograd.best_tile(shape[0], *shape[2:], shape[1]) == side
    monkeypatch.setattr(nn.functional, "conv2d", None)
    with faster_convolutions(layer):
        assert_same(passes(layer, maps, pull), direct)
    assert "_conv_forward" not in vars(layer)


def test_a_few_small_maps_are_convolved_directly():
    assert winograd.best_tile(8, 3, 3, 256) is None


@pytest.mark.parametrize("share", [0, 0.1, 1])
def test_a_sampled_layer_has_the_gradients_of_a_dense_one(share):
    layer, maps, pull = example((2, 16, 9, 12))
    pull *= torch.rand(2, 1, 9, 12) < share
    dense = passes(layer, maps, pull)
    with faster_convolutions(layer, sampled=[layer]):
        assert_same(passes(layer, maps, pull), dense)
        assert layer(maps).grad_fn.name() == "_SampledConvolutionBackward"


def test_bf16_keeps_pytorchs_own_kernel():
    layer, maps, _ = example((4, 64, 16, 16))
    with faster_convolutions(layer, sampled=[layer]), torch.autocast("cpu"):
        assert layer(maps).grad_fn.name() == "ConvolutionBackward0"


@pytest.mark.parametrize(
    "options", [{"stride": 2}, {"groups": 2}, {"dilation": 2}, {"padding": 0}, {"padding_mode": "reflect"}]
)
def test_other_convolutions_are_left_alone(options):
    layer = nn.Conv2d(64, 64, 3, **{"padding": 1} | options)
    with faster_convolutions(layer):
        assert "_conv_forward" not in vars(layer)
