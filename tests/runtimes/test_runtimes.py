import numpy as np
import pytest
import torch
from torch import nn

from bench.adapters.protocol import Setup
from bench.cards.models import model_card
from bench.cards.suites import suite_card
from bench.core.folders import cache
from bench.running.planning.imports import import_class
from bench.running.planning.settings import resolve
from bench.runtimes.network import Network
from bench.runtimes.switching import use_runtime

needs_gpu = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")


def detector(name, device="cpu"):
    card = model_card(name)
    settings = resolve(card, suite_card("custom"), "smoke", {}).values
    return import_class(card.adapter, card.folder)(Setup(settings, ("a", "b"), device=device))


@pytest.mark.parametrize("name", ["scfpn", "ssd", "yolo11n", "millnet"])
@pytest.mark.parametrize(
    ("device", "runtimes"),
    [("cpu", ["openvino", "onnx"]), pytest.param("cuda", ["cuda-graph"], marks=needs_gpu)],
)
def test_every_runtime_gives_pytorchs_outputs_at_any_size(name, device, runtimes):
    model = detector(name, device)
    shapes = [(1, 64, 96, 1), (2, 160, 64, 1), (1, 64, 96, 1)]
    images = [torch.randint(256, shape, dtype=torch.uint8, device=device) for shape in shapes]
    expected = [model.networks["trunk"](batch) for batch in images]
    for runtime in runtimes:
        use_runtime(model, runtime, "fp32")
        for batch, outputs in zip(images, expected, strict=True):
            torch.testing.assert_close(model.networks["trunk"](batch), outputs, atol=2e-3, rtol=2e-3)


class Line:
    def __init__(self):
        torch.manual_seed(0)
        self.networks = {"line": Network(nn.Sequential(nn.Linear(32, 32), nn.ReLU(), nn.Linear(32, 4)))}

    def predict(self, image):
        return self.networks["line"](torch.from_numpy(image[..., 0]) / 255)[0].clone()


def test_a_converted_network_is_reused_until_its_weights_change(monkeypatch, tmp_path):
    monkeypatch.setenv("BENCH_CACHE", str(tmp_path))
    image, counts = np.ones((1, 32, 1), np.uint8), []
    for shift in (0, 0, 1):
        model = Line()
        model.networks["line"].module[2].bias.data += shift
        exact = model.predict(image)
        use_runtime(model, "onnx", "fp32")
        torch.testing.assert_close(model.predict(image), exact)
        counts.append(len(list(cache("networks").iterdir())))
    assert counts == [1, 1, 2]


@pytest.mark.parametrize("kept", [0, 1000])
def test_a_converted_network_that_is_cut_short_is_converted_again(monkeypatch, tmp_path, kept):
    monkeypatch.setenv("BENCH_CACHE", str(tmp_path))
    image = np.ones((1, 32, 1), np.uint8)
    for model in (Line(), Line()):
        exact = model.predict(image)
        use_runtime(model, "onnx", "fp32")
        torch.testing.assert_close(model.predict(image), exact)
        (file,) = cache("networks").iterdir()
        file.write_bytes(file.read_bytes()[:kept])


def test_a_setting_that_changes_no_weight_still_gets_its_own_conversion():
    images = torch.randint(256, (1, 64, 64, 1), dtype=torch.uint8)
    for slope in (0.0, 0.5):
        model = detector("millnet")
        model.model.heads[0][2] = torch.nn.LeakyReLU(slope)
        exact = model.networks["trunk"](images)
        use_runtime(model, "onnx", "fp32")
        torch.testing.assert_close(model.networks["trunk"](images), exact, atol=1e-5, rtol=1e-5)
