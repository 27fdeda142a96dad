import pytest
import torch
from torch import nn

from bench.training import winograd
from bench.training.winograd import winograd_convolutions


@pytest.mark.parametrize("shape", [(4, 64, 12, 12), (3, 72, 13, 10), (1, 64, 2, 199)])
def test_values_and_gradients_equal_the_direct_convolution(shape, monkeypatch):
    torch.manual_seed(0)
    model = nn.Sequential(nn.Conv2d(shape[1], 80, 3, padding=1), nn.Identity())
    maps = torch.randn(shape, requires_grad=True)
    pull = torch.randn(shape[0], 80, *shape[2:])

    def passes():
        output = model(maps).mul_(2)
        return output, *torch.autograd.grad(output, [maps, *model.parameters()], pull)

    direct = passes()
    monkeypatch.setattr(nn.Conv2d, "_conv_forward", None)
    with winograd_convolutions(model):
        for ours, theirs in zip(passes(), direct, strict=True):
            torch.testing.assert_close(ours, theirs, atol=5e-5 * theirs.abs().max().item(), rtol=0)
    assert "_conv_forward" not in vars(model[0])


@pytest.mark.parametrize(
    "options", [{"stride": 2}, {"groups": 2}, {"dilation": 2}, {"padding": 0}, {"padding_mode": "reflect"}]
)
def test_other_convolutions_are_left_alone(options, monkeypatch):
    monkeypatch.setattr(winograd, "_Convolution", None)
    layer, maps = nn.Conv2d(64, 64, 3, **{"padding": 1} | options), torch.randn(4, 64, 12, 12)
    direct = layer(maps)
    with winograd_convolutions(layer):
        assert torch.equal(layer(maps), direct)
