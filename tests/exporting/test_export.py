import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import PIL.Image
import pytest
import safetensors.torch
from typer.testing import CliRunner

from bench import load
from bench.adapters.pretrained.onnx_file import OnnxFile
from bench.adapters.protocol import Setup
from bench.cli import app
from bench.core.errors import BadInput
from bench.core.images import read_image
from bench.records.store import read_run, write_record
from bench.scoring.operating import alarms_in
from bench.scoring.table import MatchTable
from bench.tasks.detection import export
from tests.support.guides import python_of
from tests.support.project import Project

DETECTORS = ["millnet", "scfpn", "ssd", "yolo11n"]
CLASSIFIERS = ["vgg16_lstm_attention", "period_scan"]


def bench(*arguments):
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        yield Project(tmp_path_factory.mktemp("export"), patch)


@pytest.fixture(scope="module")
def run_of(project):
    """Trains a model when it is first asked for. SSD's tile is smaller than the enlarged images.

    It and millnet, which has no tile, find the larger squares in squeezed views.
    """
    Path("strips.toml").write_text(
        'title = "Strips"\ntask = "sequence"\nmodels = ["vgg16"]\nvariants = ["original"]'
    )

    def trained(model):
        if model not in [record.model for record in project.records()]:
            options = ["--models", model, "--profile", "smoke", "--device", "cpu"]
            options += ["--runtime", "auto" if model == "millnet" else "torch"]
            if model in CLASSIFIERS:
                result = bench("run", "--suite", "strips.toml", *options)
            else:
                changes = ["steps=80", "batch_size=4", "scale=1.25", *["tile=64"] * (model == "ssd")]
                if model in ("millnet", "ssd"):
                    changes += ["squeezed_views=[[2, 0.25], [0.5, 0.5]]", "longest_box=20"]
                result = project.run(*options, *(f"--set={change}" for change in changes))
            assert result.exit_code == 0, result.output
        return next(run for run in project.runs() if run.record.model == model)

    return trained


def exported(run, out, *options):
    result = bench("export", run.folder, "--out", out, "--json", *options)
    assert result.exit_code == 0, result.output
    return json.loads(result.stdout)


@pytest.mark.parametrize("file_format", ["onnx", "openvino"])
@pytest.mark.parametrize("model", DETECTORS + CLASSIFIERS)
def test_the_file_agrees_with_the_run(run_of, tmp_path, model, file_format):
    summary = exported(run_of(model), tmp_path / "out", "--format", file_format)
    files = {"onnx": {"model.onnx"}, "openvino": {"model.xml", "model.bin"}}[file_format]
    assert {path.name for path in (tmp_path / "out").iterdir()} == files | {"model.json"}
    assert [check["compared"] >= 10 for check in summary["checks"]] == [True, True]
    assert json.loads((tmp_path / "out" / "model.json").read_text())["checks"] == summary["checks"]


@pytest.mark.parametrize("watched", [False, True])
def test_the_run_predict_python_and_the_manuals_onnx_code_give_the_same_alarms(
    run_of, project, tmp_path, watched
):
    """At the thresholds from validation, and at those that `bench line` stores."""
    folder, frames = (
        shutil.copytree(run_of("millnet").folder, tmp_path / "run"),
        project.folder / "squares/images",
    )
    before = load(folder).thresholds
    if watched:
        (tmp_path / "clean").mkdir()
        for number, noise in enumerate(np.random.default_rng(0).integers(40, 80, (8, 64, 64), np.uint8)):
            PIL.Image.fromarray(noise).save(tmp_path / "clean" / f"{number}.png")
        options = ["--speed", 1, "--false-alarms-per-km", 20, "--mm-per-pixel", "4000x1"]
        assert bench("line", folder, "--clean", tmp_path / "clean", *options).exit_code == 0
    model, table = load(folder), MatchTable.load(folder / "matches.npz")
    assert (model.thresholds != before) == watched
    (row,) = json.loads(bench("report", "--results", folder, "--json").stdout)
    about = exported(read_run(folder), tmp_path / "onnx")
    assert about["thresholds"] == row["mill"]["thresholds"] == model.thresholds

    assert (
        bench("predict", folder, frames / "test", "--out", tmp_path / "out", "--no-pictures").exit_code == 0
    )
    listed, detect = pd.read_csv(tmp_path / "out/boxes.csv"), python_of("export.md")["detect"]
    found, alarms = table.detections, alarms_in(table, model.by_label)
    assert 0 < alarms.sum() < len(alarms)
    for place, name in enumerate(Path(name).name for name in table.images.name):
        image, rows = read_image(frames / "test" / name, 1), alarms & (found.image == place)
        boxes, scores, _ = model.predict(image)
        assert np.array_equal(scores, found.score[rows]) and np.allclose(boxes, found.box[rows], atol=0.51)
        assert np.allclose(listed[listed.image == name].iloc[:, 3:7], boxes, atol=0.01)
        # The file computes in fp32, and the run perhaps in bf16.
        if model.runtime.endswith("fp32"):
            onnx_boxes, onnx_scores, _ = detect(tmp_path / "onnx", image)
            assert onnx_scores == pytest.approx(scores, abs=1e-4) and np.allclose(
                onnx_boxes, boxes, atol=0.01
            )


def test_an_export_can_be_entered_as_a_model(run_of, tmp_path):
    exported(run_of("millnet"), tmp_path)
    assert bench("adapter", "new", "again", "--from", tmp_path / "model.onnx").exit_code == 0
    assert "give --data" in bench("adapter", "check", "again").stdout
    result = bench("adapter", "check", "again", "--data", "squares")
    assert result.exit_code == 0, result.output


def test_another_size_and_an_image_too_large_for_it(run_of, tmp_path):
    assert exported(run_of("millnet"), tmp_path, "--size", "200x40")["input"]["shape"] == [1, 64, 256, 1]
    adapter = OnnxFile(Setup({"model": str(tmp_path / "model.onnx")}, ("spot",)))
    with pytest.raises(BadInput, match="--size"):
        adapter.predict(np.zeros((64, 64, 1), np.uint8))


@pytest.mark.parametrize("model", ["millnet", "period_scan"])
def test_weights_that_are_not_the_runs_fail(run_of, tmp_path, model):
    folder = shutil.copytree(run_of(model).folder, tmp_path / "run")
    file = folder / "model" / "weights.safetensors"
    weights = safetensors.torch.load(file.read_bytes())
    safetensors.torch.save_file(
        {name: -value if value.ndim > 1 else value for name, value in weights.items()}, file
    )
    write_record(read_run(folder).record, folder)  # Or the file's hash would give it away first.
    result = bench("export", folder, "--out", tmp_path / "out")
    assert result.exit_code == 1 and "disagrees with the run's recorded predictions" in result.stderr
    assert [path.name for path in tmp_path.iterdir()] == ["run"]


@pytest.mark.parametrize(
    "spoil",
    [
        lambda boxes, scores, labels: (boxes + 3, scores, labels),
        lambda boxes, scores, labels: (boxes, scores * 0.9, labels),
        lambda boxes, scores, labels: (boxes, scores, labels + 1),
        lambda *outputs: [output[:0] for output in outputs],
        lambda *outputs: [output[:2] for output in outputs],
    ],
)
def test_a_file_that_predicts_otherwise_fails(run_of, tmp_path, monkeypatch, spoil):
    def open_spoilt(path, open_model=export.open_model):
        graph = open_model(path)
        return lambda image: spoil(*graph(image))

    monkeypatch.setattr(export, "open_model", open_spoilt)
    result = bench("export", run_of("millnet").folder, "--out", tmp_path / "out")
    assert result.exit_code == 1 and "disagrees with the run's weights" in result.stderr


def test_a_run_with_tta_gives_its_network_alone_and_no_threshold(run_of, tmp_path):
    folder = shutil.copytree(run_of("millnet").folder, tmp_path / "run")
    record = json.loads((folder / "record.json").read_text())
    record["settings"]["tta"] = True
    (folder / "record.json").write_text(json.dumps(record))
    result = bench("export", folder, "--out", tmp_path / "out", "--json", "--set", "tta=false")
    summary = json.loads(result.stdout)
    assert summary["threshold"] is None and len(summary["checks"]) == 1


def test_nothing_is_overwritten(run_of, tmp_path):
    (tmp_path / "model.onnx").write_text("mine")
    result = bench("export", run_of("millnet").folder, "--out", tmp_path)
    assert result.exit_code == 2 and (tmp_path / "model.onnx").read_text() == "mine"


def test_data_that_has_moved_can_be_named(run_of, project, tmp_path):
    run = run_of("millnet")
    moved = (project.folder / "squares").rename(project.folder / "moved")
    try:
        result = bench("export", run.folder, "--out", tmp_path)
        assert result.exit_code == 2 and "--data" in result.stderr
        exported(run, tmp_path, "--data", moved)
    finally:
        moved.rename(project.folder / "squares")


@pytest.mark.parametrize(
    ("model", "options", "message"),
    [
        ("millnet", ["--format", "onxx"], "Did you mean 'onnx'"),
        ("millnet", ["--size", "big"], "WIDTHxHEIGHT"),
        ("millnet", ["--size", "99999x99999"], "limit"),
        ("ssd", ["--size", "64x64"], "tiles"),
    ],
)
def test_bad_options_are_named(run_of, tmp_path, model, options, message):
    result = bench("export", run_of(model).folder, "--out", tmp_path / "out", *options)
    assert result.exit_code == 2 and message in result.stderr


def test_an_outside_adapter_is_refused(project):
    project.run("--out", "toys")
    result = bench("export", "toys")
    assert result.exit_code == 2 and "cannot be exported" in result.stderr
