import copy

import pytest
import safetensors.torch
import torch
import torchvision

from bench.adapters.common.folding import fold, folded_while_training
from bench.adapters.common.imagenet import load_backbone, read_weights
from bench.adapters.millnet.network import Backbone
from bench.adapters.millnet.pruning import pruned
from bench.adapters.millnet.settings import MillnetSettings
from bench.adapters.ultralytics.mish import Mish
from bench.core.errors import BadInput

SETTINGS = MillnetSettings(weights="file", blocks=(2, 2), strides=(8,), frozen_stages=2)


@pytest.fixture(scope="module")
def weights():
    torch.manual_seed(0)
    state = torchvision.models.resnet18().state_dict()
    return {
        name: tensor + torch.rand(tensor.shape) / 5 if tensor.ndim == 1 else tensor
        for name, tensor in state.items()
    }


def loaded(weights, channels=3):
    backbone = Backbone(SETTINGS, channels)
    load_backbone(backbone, weights, "file")
    return backbone.train()


def test_a_grey_stem_equals_the_colour_one_on_grey_images(weights):
    grey = torch.randn(2, 1, 32, 32)
    torch.testing.assert_close(
        loaded(weights, 1)(grey), loaded(weights)(grey.expand(-1, 3, -1, -1)), atol=1e-4, rtol=1e-4
    )


def test_folding_changes_neither_outputs_nor_gradients(weights):
    backbone, pixels = loaded(weights).double().requires_grad_(), torch.randn(4, 3, 64, 64).double()

    def passes():
        output = backbone(pixels)[-1]
        return output, torch.autograd.grad(output.square().sum(), list(backbone.parameters()))

    plain = passes()
    with folded_while_training(backbone):
        torch.testing.assert_close(passes(), plain)
    folded = copy.deepcopy(backbone)
    fold(folded)
    assert not any(isinstance(layer, torch.nn.BatchNorm2d) for layer in folded.modules())
    torch.testing.assert_close(folded(pixels)[-1], plain[0])


def test_pruning_keeps_the_filters_that_are_used(weights):
    unused = dict(weights)
    unused["layer1.0.conv1.weight"] = (
        weights["layer1.0.conv1.weight"] * (torch.arange(64) >= 48)[:, None, None]
    )
    settings = SETTINGS.model_copy(update={"widths": (16, 32)})
    backbone = Backbone(settings, 3)
    load_backbone(backbone, pruned(unused, settings), "file")
    assert torch.equal(backbone.conv1.weight, weights["conv1.weight"][48:])


def test_weights_of_another_backbone_are_refused(weights):
    with pytest.raises(BadInput, match=r"layer2\.1\.conv2\.weight is missing"):
        loaded({name: tensor for name, tensor in weights.items() if name != "layer2.1.conv2.weight"})


def test_missing_and_damaged_weights_are_bad_input(tmp_path):
    with pytest.raises(BadInput, match="does not exist"):
        read_weights(str(tmp_path / "absent.safetensors"))
    path = tmp_path / "cut.safetensors"
    path.write_bytes(safetensors.torch.save({"a": torch.zeros(100)})[:-20])
    with pytest.raises(BadInput, match="not a file of weights"):
        read_weights(str(path))


def test_mish_equals_pytorchs_in_value_and_gradient():
    inputs = torch.linspace(-30, 30, 1001, requires_grad=True)
    ours, theirs = Mish()(inputs), torch.nn.functional.mish(inputs)
    torch.testing.assert_close(ours, theirs)
    torch.testing.assert_close(*(torch.autograd.grad(output.sum(), inputs) for output in (ours, theirs)))
