"""Ultralytics' own predictions, from its own files, are the reference."""

import os
import shutil

import numpy as np
import onnx
import pytest
import torch
from typer.testing import CliRunner

from bench.adapters.pretrained.onnx_file import OnnxFile
from bench.adapters.pretrained.ultralytics_file import UltralyticsFile
from bench.adapters.protocol import Setup
from bench.adapters.ultralytics.architecture import read_checkpoint
from bench.adapters.ultralytics.framework import DetectionModel
from bench.cli import app
from bench.core.errors import BadInput
from tests.support.project import Project
from tests.support.ultralytics_files import write_checkpoint

NAMES = ["Rolled-in scale", "cat", "Spot"]
CLASSES = ("spot", "rolled_in_scale", "cat")
IMAGE = np.random.default_rng(0).integers(0, 256, (45, 100, 1), np.uint8)
BEST = 5

pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning", "ignore::torch.jit.TracerWarning")


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    from ultralytics import YOLO

    folder = tmp_path_factory.mktemp("models")
    made = {"pt": write_checkpoint(folder / "best.pt", NAMES)}
    kinds = {"raw": {}, "nms": {"nms": True, "conf": 0.001}, "cut": {"nms": True}, "free": {"dynamic": True}}
    for kind, options in kinds.items():
        exported = YOLO(made["pt"]).export(format="onnx", imgsz=128, simplify=False, device="cpu", **options)
        made[kind] = shutil.move(exported, folder / f"{kind}.onnx")
    return made


def adapter_for(file, classes=CLASSES, **settings):
    kind = UltralyticsFile if file.suffix == ".pt" else OnnxFile
    return kind(Setup({"model": str(file), **settings}, classes))


@pytest.mark.parametrize("kind", ["pt", "raw", "nms", "free"])
def test_it_finds_what_ultralytics_finds(files, kind):
    from ultralytics import YOLO

    (result,) = YOLO(files[kind], task="detect").predict(
        IMAGE.repeat(3, 2), conf=0.001, imgsz=128, device="cpu"
    )
    theirs = [row for row in result.boxes.data.numpy() if (row[2:4] > row[:2]).all()][:BEST]
    boxes, scores, labels = adapter_for(files[kind]).predict(IMAGE)
    assert len(theirs) == BEST
    for *box, score, label in theirs:
        same = (np.abs(boxes - box).max(axis=1) < 0.6) & np.isclose(scores, score, rtol=1e-4)
        assert [1, 2, 0][int(label)] in labels[same]


def test_classes_are_never_matched_by_position(files):
    with pytest.raises(BadInput, match=r"none called a, b, c.*Rolled-in scale, cat, Spot"):
        adapter_for(files["raw"], ("a", "b", "c")).predict(IMAGE)


def test_the_card_accounts_for_other_names(files):
    usual = adapter_for(files["raw"]).predict(IMAGE)
    name = CLASSES[usual.labels[0]]
    found = adapter_for(files["raw"], ("dent", "mark"), rename={name: "Mark"}, lacks=["dent"]).predict(IMAGE)
    assert set(found.labels) == {1}
    assert np.array_equal(found.boxes, usual.boxes[usual.labels == usual.labels[0]])


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"rename": {"spto": "spot"}}, "Did you mean 'Spot'"),
        ({"size": 256}, "fixed at 128"),
        ({"names": [*CLASSES, "dog"]}, "has 4 classes"),
    ],
)
def test_wrong_settings_are_named(files, settings, message):
    with pytest.raises(BadInput, match=message):
        adapter_for(files["raw"], **settings).predict(IMAGE)


@pytest.mark.parametrize("name", ["notes.onnx", "notes.pt"])
def test_a_file_that_is_no_model_is_refused(tmp_path, name):
    (tmp_path / name).write_text("not a model")
    with pytest.raises(BadInput, match="is not an"):
        adapter_for(tmp_path / name).predict(IMAGE)


def test_a_confidence_cut_in_the_file_is_refused(files):
    with pytest.raises(BadInput, match=r"cut\.onnx .* 0\.25.* nms=False, or with conf=0\.001"):
        adapter_for(files["cut"]).predict(IMAGE)


@pytest.mark.parametrize("kind", ["pt", "raw"])
def test_a_file_that_is_cut_short_is_named(files, tmp_path, kind):
    adapter_for(files[kind]).save(tmp_path)
    (stored,) = tmp_path.iterdir()
    stored.write_bytes(stored.read_bytes()[:-5000])
    with pytest.raises(BadInput, match=f"{stored} is not an") as raised:
        adapter_for(stored).predict(IMAGE)
    assert "what the run stored" not in str(raised.value)
    with pytest.raises(BadInput, match=f"{stored} is not what the run stored"):
        adapter_for(files[kind]).load(tmp_path)
    stored.unlink()
    with pytest.raises(BadInput, match=f"{stored} is not what the run stored"):
        adapter_for(files[kind]).load(tmp_path)


def test_an_onnx_file_opens_no_other(files, tmp_path):
    onnx.save(onnx.load(files["raw"]), tmp_path / "model.onnx", save_as_external_data=True)
    with pytest.raises(BadInput, match="in other files"):
        adapter_for(files["raw"]).load(tmp_path)


def test_a_pt_file_calls_nothing(tmp_path):
    class Call:
        def __reduce__(self):
            return call

    (tmp_path / "other.yaml").write_text(
        "{backbone: [[-1, 1, Conv, [8]]], head: [[[0], 1, Detect, [nc]]], nc: 1}"
    )
    for call in ((os.mkdir, (str(tmp_path / "made"),)), (DetectionModel, (str(tmp_path / "other.yaml"),))):  # noqa: B007
        torch.save({"model": Call()}, tmp_path / "best.pt")
        with pytest.raises(BadInput, match="is not an Ultralytics model"):
            read_checkpoint(tmp_path / "best.pt")
    assert not (tmp_path / "made").exists()


@pytest.mark.parametrize("name", ["yolov5s.pt", "Ann's.pt", "BEST.PT"])
def test_the_file_that_is_named_is_the_one_that_is_read(files, tmp_path, monkeypatch, name):
    monkeypatch.setattr("ultralytics.utils.downloads.get_github_assets", None)
    monkeypatch.setattr("ultralytics.utils.downloads.safe_download", None)
    assert list(read_checkpoint(shutil.copy(files["pt"], tmp_path / name)).names.values()) == NAMES


def test_a_loaded_model_needs_no_original(files, tmp_path):
    original = adapter_for(files["pt"])
    original.save(tmp_path)
    loaded = adapter_for(tmp_path / "gone.pt")
    loaded.load(tmp_path)
    assert np.array_equal(loaded.predict(IMAGE).boxes, original.predict(IMAGE).boxes)


def test_it_is_scored_timed_and_marked(files, tmp_path, monkeypatch):
    project = Project(tmp_path, monkeypatch)
    assert CliRunner().invoke(app, ["adapter", "new", "theirs", "--from", str(files["pt"])]).exit_code == 0
    result = project.run("--models", "theirs")
    assert result.exit_code == 0, result.output
    (record,) = project.records()
    assert record.about.backbone == "best.pt, resized to 128 px, not trained here"
    assert record.latency_ms.p50 > 0 and record.runtime.name == "openvino"


def test_a_model_without_nms_finds_what_ultralytics_finds(tmp_path):
    from ultralytics import YOLO

    file = write_checkpoint(tmp_path / "best.pt", CLASSES, "yolov10n.yaml")
    (result,) = YOLO(file).predict(IMAGE.repeat(3, 2), conf=0.001, imgsz=128, device="cpu")
    best = max(row[4] for row in result.boxes.data.numpy() if (row[2:4] > row[:2]).all())
    assert adapter_for(file).predict(IMAGE).scores[0] == pytest.approx(best, rel=1e-4)
