from types import SimpleNamespace

import numpy as np
import PIL.Image
import pytest

from bench.core.errors import BadInput
from bench.core.sequences import Verdict
from bench.predicting import model
from bench.predicting.frames import BadFrame, read_frame
from bench.predicting.inputs import PredictOptions, find_images
from bench.predicting.stream import ImageStream
from bench.records.schema import DataSummary, Runtime
from bench.tasks.sequence.predict import write_verdicts


class BrightIsPositive:
    def infer(self, strip):
        assert strip.shape == (8, 80, 1)
        return Verdict(strip.mean() / 250, period=3 if strip.mean() > 125 else None)


def test_strips_get_verdicts_and_a_wrong_shape_is_named(tmp_path):
    for name, shape, grey in ("a", (8, 80), 200), ("b", (80, 8), 50), ("c", (8, 8), 90):
        PIL.Image.fromarray(np.full(shape, grey, np.uint8)).save(tmp_path / f"{name}.png")
    notes = []
    stream = ImageStream(find_images([tmp_path]), DataSummary(name="tiles"), notes.append)
    summary = write_verdicts(None, BrightIsPositive(), stream, tmp_path / "out", PredictOptions())
    counts = {"negative": 1, "positive": 1}
    assert summary == {"counts": counts, "verdicts": counts}
    rows = (tmp_path / "out/verdicts.csv").read_text().splitlines()
    assert rows[1:] == ["a.png,0.8,positive,3", "b.png,0.2,negative,"]
    assert len(notes) == 1 and "c.png" in notes[0]


@pytest.mark.parametrize(
    ("recorded", "native_bf16", "used"),
    [
        (("openvino", "bf16"), True, ("openvino", "bf16")),
        (("openvino", "bf16"), False, ("openvino", "fp32")),
        (("openvino", "int8"), True, ("openvino", "fp32")),
        (("onnx", "fp32"), False, ("onnx", "fp32")),
        (("cuda-graph", "fp16"), True, ("torch", "fp32")),
    ],
)
def test_the_recorded_runtime_is_used_or_the_change_is_told(
    monkeypatch, tmp_path, recorded, native_bf16, used
):
    calls, notes = [], []
    monkeypatch.setattr(model, "restore", lambda *_: SimpleNamespace(networks={"all": None}))
    monkeypatch.setattr("bench.runtimes.machine.has_bf16", lambda _: native_bf16)
    monkeypatch.setattr(model, "use_runtime", lambda _, *choice: calls.append(choice[:2]))
    run = SimpleNamespace(
        folder=tmp_path, record=SimpleNamespace(runtime=Runtime(name=recorded[0], precision=recorded[1]))
    )
    model.load_adapter(run, "cpu", notes.append)
    assert calls == [used] and bool(notes) == (used != recorded)


def test_a_deep_image_is_refused_by_a_run_that_knows_only_8_bits(tmp_path):
    PIL.Image.fromarray(np.arange(64, dtype=np.uint16).reshape(8, 8) * 50).save(tmp_path / "deep.png")
    with pytest.raises(BadInput, match="deeper than 8 bits"):
        ImageStream(find_images([tmp_path]), DataSummary(name="plain"), print).read(0)
    windowed = ImageStream(find_images([tmp_path]), DataSummary(name="deep", window=(0, 6300)), print)
    assert windowed.read(0).max() == 128


@pytest.mark.parametrize(
    ("level", "kind"),
    [
        (30_000, "outside window"),
        (100, "outside window"),
        (np.nan, "outside window"),
        (1000, "black"),
        (4000, "white"),
    ],
)
def test_a_deep_frame_is_judged_by_the_runs_window(level, kind):
    data, noise = DataSummary(name="deep", window=(1000, 4000)), np.arange(400.0).reshape(20, 20) % 7
    with pytest.raises(BadFrame) as fault:
        read_frame(level + noise, data)
    assert fault.value.kind == kind
    overexposed = np.pad(np.full((20, 80), 255, np.uint8), [(0, 0), (9, 11)], constant_values=30)
    with pytest.raises(BadFrame, match="white"):
        read_frame(overexposed, data)
    glare = 2500 + noise
    glare[:6] = 60_000
    assert read_frame(glare.astype(np.uint16), data)[-1, -1] == 128
