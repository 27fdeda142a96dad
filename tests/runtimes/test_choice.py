import numpy as np
import pytest
import torch
from torch import nn

from bench.core.errors import BadInput
from bench.runtimes import choice, on_openvino
from bench.runtimes.choice import Validation, ValidationPass, choose_runtime
from bench.runtimes.network import Network
from bench.runtimes.score_check import cannot_tell, check_scores
from bench.runtimes.switching import store_int8, use_runtime, use_stored_int8
from bench.scoring.bootstrap import bootstrap_mean

IMAGES = list(np.random.default_rng(0).integers(256, size=(4, 8, 8, 1), dtype=np.uint8))


class Layers(nn.Sequential):
    def forward(self, images):
        return super().forward(images.permute(0, 3, 1, 2) / 255)


class Toy:
    def __init__(self, *more):
        torch.manual_seed(0)
        first, *rest = (nn.Conv2d(inputs, 8, 3, padding=1) for inputs in (1, 8, 8))
        self.networks = {"all": Network(Layers(first, nn.ReLU(), rest[0], nn.ReLU(), rest[1], *more))}

    def predict(self, image):
        return self.networks["all"](torch.from_numpy(image[None]))[0].clone()

    def precision(self):
        return getattr(self.networks["all"].runner, "precision", "torch")


def verdicts(items, right=0.8, lost=0, gained=0):
    """The accuracy of a classifier that has `lost` right verdicts, and `gained` others."""
    correct = np.arange(items) < right * items + gained
    correct[:lost] = False
    return bootstrap_mean(correct, np.arange(items))


@pytest.fixture
def choose(monkeypatch, tmp_path):
    """Takes each precision's lost verdicts and milliseconds. Reduced precisions compute in fp32 here."""
    monkeypatch.setattr(choice, "cache", lambda name: tmp_path)
    monkeypatch.setattr("bench.runtimes.quantising.quantised", lambda adapter, images: {"all": None})
    monkeypatch.setitem(on_openvino.HINTS, "bf16", "f32")

    def run(model=None, requested="auto", items=1000, right=0.8, **precisions):
        model, passes = model or Toy(), []
        monkeypatch.setattr(choice, "has_bf16", lambda device: "bf16" in precisions)

        def validate(runtime):
            passes.append(runtime)
            model.predict(IMAGES[0])
            lost, milliseconds = precisions.get(runtime.replace("openvino ", "").split()[0], (0, 10))
            score = verdicts(items, right, lost)
            return ValidationPass([runtime], score.value, {None: score}, milliseconds)

        runtime, outputs = choose_runtime(model, requested, "cpu", Validation(validate, lambda: IMAGES))
        assert len(passes) == len(set(passes)) and outputs in ([], [str(runtime)])
        assert model.precision() == ("torch" if runtime.name == "torch" else runtime.precision)
        return runtime

    return run


@pytest.mark.parametrize(
    ("precisions", "chosen"),
    [
        ({"int8": (5, 6)}, "int8"),
        ({"int8": (15, 6)}, "fp32"),
        ({"int8": (0, 9.5)}, "fp32"),
        ({"int8": (0, 6), "bf16": (2, 5)}, "bf16"),
        ({"int8": (0, 3), "bf16": (2, 5)}, "int8"),
        ({"int8": (0, 6), "bf16": (4, 5)}, "int8"),
    ],
)
def test_auto_takes_the_fastest_precision_that_keeps_the_score(choose, precisions, chosen):
    runtime = choose(**precisions)
    assert runtime.precision == chosen and "torch fp32" not in runtime.validation


def test_a_score_of_zero_vouches_for_no_precision(choose):
    assert choose(right=0, bf16=(0, 5)).precision == "fp32"


def test_a_rerun_is_not_decided_by_its_own_timing(choose):
    assert [choose(int8=(0, milliseconds)).precision for milliseconds in (9, 9.5)] == ["int8", "int8"]


def test_a_small_split_gets_int8_only_on_request(choose):
    unasked = choose(items=100, int8=(0, 5))
    assert list(unasked.validation) == ["openvino fp32"] and "too small" in unasked.findings["openvino int8"]
    asked = [choose(requested="openvino-int8", items=100, int8=(lost, 20)) for lost in (0, 2)]
    assert [runtime.precision for runtime in asked] == ["int8", "fp32"]


def test_a_model_that_cannot_be_quantised_stays_in_float(choose, monkeypatch):
    monkeypatch.setattr("bench.runtimes.quantising.quantised", lambda adapter, images: 1 / 0)
    assert str(choose(int8=(0, 5))) == "openvino fp32"
    with pytest.raises(ZeroDivisionError):
        choose(requested="openvino-int8")


class Spectrum(nn.Module):
    def forward(self, rows):
        return torch.fft.rfft(rows).abs()


class Mistraced(nn.Module):
    def forward(self, rows):
        return -rows if torch.jit.is_tracing() else rows


def test_auto_ends_on_pytorch_if_a_conversion_fails_or_is_wrong(choose):
    assert choose(Toy(Spectrum())).name == "torch"
    assert choose(Toy(Mistraced()), fp32=(100, 5)).name == "torch"
    assert choose(Toy(Mistraced()), fp32=(0, 5)).findings["openvino fp32"].endswith("scores the same")
    with pytest.raises(RuntimeError, match="fft"):
        use_runtime(model := Toy(Spectrum()), "onnx", "fp32")
        model.predict(IMAGES[0])


def test_a_split_that_cannot_show_a_loss_is_known_beforehand():
    large = {None: verdicts(1000)}
    assert not cannot_tell(large, None) and not cannot_tell(large | {"mark": verdicts(200)}, "mark")
    assert cannot_tell({}, None) and cannot_tell({None: verdicts(1000, right=0.01)}, None)
    assert "for mark" in cannot_tell(large, "mark") and cannot_tell(large | {"mark": verdicts(20)}, "mark")


@pytest.mark.parametrize(
    ("part", "lost", "gained", "words"),
    [
        (None, 3, 2, "keeps"),
        (None, 40, 39, "too noisy"),
        ("mark", 10, 0, "loses too much"),
        ("scratch", 10, 0, "keeps"),
        ("scratch", 40, 0, "scratch -8.0"),
    ],
)
def test_neither_noise_nor_the_mean_hides_a_loss(part, lost, gained, words):
    reference = dict.fromkeys([None, "mark", "scratch"], verdicts(500))
    finding = check_scores(reference, reference | {part: verdicts(500, lost=lost, gained=gained)}, "mark")
    assert words in finding.words and finding.keeps == (words == "keeps")


def test_int8_rounds_the_inner_layers_and_is_stored_as_it_was_scored(tmp_path):
    model = Toy()
    exact = model.predict(IMAGES[0])
    use_runtime(model, "openvino", "int8", lambda: IMAGES)
    rounded = model.predict(IMAGES[0])
    assert 1e-5 < (rounded - exact).abs().max() < 0.01
    layers = [
        one
        for one in model.networks["all"].runner.model.get_ordered_ops()
        if one.get_type_name() == "Convolution"
    ]
    assert [one.input_value(1).get_node().get_type_name() == "Constant" for one in layers] == [
        True,
        False,
        True,
    ]
    store_int8(model, tmp_path / "int8")
    use_stored_int8(loaded := Toy(), tmp_path / "int8")
    assert loaded.predict(IMAGES[0][:4]).shape[2:] == (4, 8)
    assert loaded.networks["all"].runner.usual_shapes == [[1, 8, 8, 1]]
    assert torch.equal(loaded.predict(IMAGES[0]), rounded)
    (tmp_path / "int8/0.xml").write_text("<net")
    with pytest.raises(BadInput, match="cannot read"):
        use_stored_int8(loaded, tmp_path / "int8")
