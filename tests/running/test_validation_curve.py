import random
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import PIL.Image
import pytest
import torch
from typer.testing import CliRunner

from bench.cli import app
from bench.core.detection import Sample
from bench.running import tensorboard_log
from bench.running.benchmark import CurveSamples
from bench.running.worker import journal
from bench.running.worker.validation_curve import CurveKeeper
from bench.tasks.detection.curve_samples import PIXELS, curve_samples


@pytest.fixture
def clock(monkeypatch):
    clock = SimpleNamespace(now=0.0, monotonic=lambda: clock.now)
    monkeypatch.setattr(journal, "time", clock)
    return clock


def train(path, clock, predict, first=0, last=1000):
    """Asks for a point at each of its one-second steps."""
    log = journal.Journal(path)
    samples = CurveSamples([SimpleNamespace(read=lambda: np.zeros(1))], "one image")
    benchmark = SimpleNamespace(
        curve_samples=lambda *_: samples, check=float, headline=lambda _, outputs: outputs[0]
    )
    job = SimpleNamespace(device="cpu", profile="quick", settings=SimpleNamespace(values={}))
    keeper = CurveKeeper(job, benchmark, log, lambda *_: None)
    log.add(first, {})
    for step in range(first + 1, last + 1):
        clock.now += 1
        keeper.validate(step, 1000, predict)
    return log, keeper.curve()


def test_the_curve_is_off_the_clock_and_costs_a_twentieth_at_most(tmp_path, clock):
    def predict(image):
        clock.now += 8
        return 0.5

    log, curve = train(tmp_path / "log", clock, predict)
    assert log.seconds == 1000 and clock.now <= 1050
    assert len(curve.step) == 6 and curve.step[-1] == 1000


def test_a_resumed_curve_has_each_point_once(tmp_path, clock):
    train(tmp_path / "log", clock, lambda image: 0.25, last=700)
    _, curve = train(tmp_path / "log", clock, lambda image: 0.75, first=500)
    assert curve.step == sorted(set(curve.step))
    assert curve.score == [0.25 if step <= 500 else 0.75 for step in curve.step] and 0.25 in curve.score


def test_neither_random_draws_nor_a_fault_in_predict_reach_the_training(tmp_path, clock, capsys):
    def draws():
        return random.random(), np.random.random(), torch.rand(1).item()

    def seed():
        random.seed(1), np.random.seed(1), torch.manual_seed(1)

    seed()
    _, curve = train(tmp_path / "log", clock, lambda image: {}[draws()], first=999)
    after = draws()
    seed()
    assert after == draws()
    assert curve is None and "KeyError" in capsys.readouterr().err


def test_large_frames_give_windows_that_hold_their_defects_within_the_budget(tmp_path):
    boxes = np.float32([[10, 20, 40, 60], [3000, 0, 3020, 1024], [4070, 1000, 4096, 1024]])
    image = np.zeros((1024, 4096), np.uint8)
    for left, top, right, bottom in boxes.astype(int):
        image[top:bottom, left:right] = 255
    PIL.Image.fromarray(image).save(path := tmp_path / "frame.png")
    frames = [Sample(str(n), path, 4096, 1024, boxes, np.arange(3), str(n)) for n in range(40)]

    windows, name = curve_samples(frames, "quick", 1)
    assert 0.9 < sum(one.width * one.height for one in windows) / PIXELS["quick"] <= 1
    assert name.startswith(f"{len(windows)} windows")
    assert {int(one.labels[0]) for one in windows[:3]} == {0, 1, 2}
    for one in windows[:3]:
        rows, columns, _ = np.nonzero(one.read())
        assert one.boxes.tolist() == [[columns.min(), rows.min(), columns.max() + 1, rows.max() + 1]]


def test_a_job_leaves_its_curve_in_the_record_in_tensorboard_and_on_the_page(project):
    accumulator = pytest.importorskip("tensorboard.backend.event_processing.plugin_event_accumulator")
    assert project.run().exit_code == 0
    (record,) = project.records()
    curve = record.validation_curve
    assert curve.step[-1] == 12 and curve.measured_on == "4 of the 4 validation images"
    assert curve.score[-1] == pytest.approx(record.evaluations["val"].metrics["map50"], abs=1e-5)

    (file,) = project.results.glob("tensorboard/spots/quick/toy*/*tfevents*")
    logged = accumulator.EventAccumulator(str(file)).Reload()
    assert [event.step for event in logged.Tensors("validation/map50")] == curve.step
    assert logged.Tensors("loss/square")[-1].step == 12

    CliRunner().invoke(app, ["report", "--html", "--out", "report.html"], catch_exceptions=False)
    assert "On 4 of the 4 validation images" in Path("report.html").read_text()


def test_without_tensorboard_nothing_is_written(tmp_path, monkeypatch):
    monkeypatch.setattr(tensorboard_log, "find_spec", lambda name: None)
    job = SimpleNamespace(suite=SimpleNamespace(name="s"), profile="quick", label="toy", training_key="k")
    tensorboard_log.TensorBoardLog(tmp_path, job).add({"loss/total": (1, 0.5)})
    assert not any(tmp_path.iterdir())
