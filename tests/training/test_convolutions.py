import pytest
import torch
from torch import nn

from bench.training import winograd
from bench.training.convolutions import faster_convolutions


def passes(layer, maps, pull):
    output = layer(maps).mul_(2)  # In place, as an activation may be.
    return output, *torch.autograd.grad(output, [maps, *layer.parameters()], pull.to(output))


def assert_same(ours, theirs, tolerance=2e-5):
    for one, other in zip(ours, theirs, strict=True):
        torch.testing.assert_close(one, other, atol=tolerance * other.abs().max().item(), rtol=0)


def example(shape, size, **options):
    torch.manual_seed(0)
    layer = nn.Conv2d(shape[1], 80, size, padding=size // 2, **options)
    return layer, torch.randn(shape, requires_grad=True), torch.randn(shape[0], 80, *shape[2:])


@pytest.mark.parametrize(
    ("shape", "side"),
    [((4, 64, 16, 16), 4), ((3, 72, 15, 19), 4), ((16, 80, 6, 6), 3), ((1, 64, 3, 199), 3)],
)
@pytest.mark.parametrize("bias", [True, False])
def test_winograd_equals_the_direct_convolution(shape, side, bias, monkeypatch):
    layer, maps, pull = example(shape, 3, bias=bias)
    direct = passes(layer, maps, pull)
    assert winograd.best_tile(shape[0], *shape[2:], shape[1]) == side
    monkeypatch.setattr(nn.Conv2d, "_conv_forward", None)
    with faster_convolutions(layer):
        assert_same(passes(layer, maps, pull), direct)
    assert "_conv_forward" not in vars(layer)


def test_a_few_small_maps_are_convolved_directly():
    assert winograd.best_tile(8, 3, 3, 256) is None


def test_a_matrix_product_equals_the_pointwise_convolution(monkeypatch):
    layer, maps, pull = example((2, 24, 5, 7), 1)
    direct = passes(layer, maps, pull)
    monkeypatch.setattr(nn.Conv2d, "_conv_forward", None)
    monkeypatch.setattr(torch, "get_num_threads", lambda: 1)
    with faster_convolutions(layer):
        assert_same(passes(layer, maps, pull), direct)


@pytest.mark.parametrize(("share", "bf16"), [(0, False), (0.1, False), (0.1, True), (1, False)])
def test_a_sampled_layer_has_the_gradients_of_a_dense_one(share, bf16):
    layer, maps, pull = example((2, 16, 9, 12), 3)
    pull *= torch.rand(2, 1, 9, 12) < share
    layer.forward = torch.autocast("cpu", enabled=bf16)(layer.forward)
    dense = passes(layer, maps, pull)
    with faster_convolutions(layer, sampled=[layer]):
        assert_same(passes(layer, maps, pull), dense, 2e-2 if bf16 else 2e-5)


@pytest.mark.parametrize(
    "options", [{"stride": 2}, {"groups": 2}, {"dilation": 2}, {"padding": 0}, {"padding_mode": "reflect"}]
)
def test_other_convolutions_are_left_alone(options):
    layer = nn.Conv2d(64, 64, 3, **{"padding": 1} | options)
    with faster_convolutions(layer):
        assert "_conv_forward" not in vars(layer)
