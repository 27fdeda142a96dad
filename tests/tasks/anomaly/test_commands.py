"""A user's own anomaly model, as the manual shows it, through every command."""

import csv

import numpy as np
import PIL.Image
import pytest

import bench as api
from bench.core.anomaly import Anomaly
from bench.records.publishing import publish
from bench.running.adapter_checks import BrokenContract
from bench.tasks.anomaly.calibration import threshold
from bench.tasks.anomaly.heat_maps import MOST_CELLS, coarse
from bench.tasks.anomaly.outputs import checked_anomaly
from bench.tasks.anomaly.score_table import ScoreTable
from bench.tasks.anomaly.trial import AnomalyTrial
from tests.support.coco_files import bench, bench_json
from tests.support.guides import write_guide_files
from tests.support.sorted_images import good_and_bad, write_images

RUN = "run", "--suite", "anomaly", "--data", "tiles", "--models", "grey_level", "--device", "cpu"


def test_it_runs_reports_predicts_gates_and_publishes(project):
    write_guide_files(project.folder, "anomaly.md")
    good_and_bad(project.folder / "tiles", 80, 20)
    assert bench("adapter", "check", "grey_level").exit_code == 0
    assert "AUROC" in bench(*RUN, "--out", "baseline").stdout
    (run,) = project.runs(project.folder / "baseline")

    (row,) = bench_json("report", "--results", "baseline", "--html", "--images")
    assert row["auroc"] == row["recall_at_1"] == row["at_thresholds"]["recall_for_5"] == 1 > row["low"] > 0.5
    page = (project.folder / "baseline/report.html").read_text("utf-8")
    assert page.count('aria-label="Heat map"') == 9 and "no pictures" not in page

    validation = ScoreTable.load(run.table("val"))
    assert run.record.evaluations["val"].metrics["score_scale"]["threshold"] == validation.good_scores.max()
    write_images(project.folder / "new", 1, name="clean.png")
    write_images(project.folder / "new", 1, spotted=True, name="spot.png")
    assert bench_json("predict", run.folder, "new", "--out", "out")["counts"] == {"good": 1, "defective": 1}
    clean, spot = csv.DictReader((project.folder / "out/verdicts.csv").read_text().splitlines())
    assert float(clean["score"]) <= 0.5 < float(spot["score"])
    assert 40 <= int(spot["peak_x"]) < 52 and 8 <= int(spot["peak_y"]) < 20
    red, _, blue = PIL.Image.open(project.folder / "out/pictures/spot.png.jpg").getpixel((46, 14))
    assert red > blue + 80
    assert bench_json("predict", run.folder, "new", "--threshold", 1)["counts"]["defective"] == 0
    with pytest.warns(UserWarning, match="threshold rests on 8 good validation images"):
        assert api.load(run.folder).predict(project.folder / "new/spot.png").defective

    assert bench("gate", "--baseline", "baseline", "--results", "baseline", "--floor", 90).exit_code == 0
    source = project.folder / "adapters/grey_level.py"
    source.write_text(source.read_text().replace("heat.max()", "heat[-1, 0]"))
    bench(*RUN)
    assert bench("gate", "--baseline", "baseline").exit_code == 1

    publish(project.folder / "baseline", project.folder / "public")
    shared = ScoreTable.load(project.runs(project.folder / "public")[0].table())
    assert not shared.heat and not any(".png" in name for name in (*shared.names, *shared.groups))
    assert bench_json("report", "--results", "public")[0]["low"] == row["low"]


def test_a_threshold_keeps_its_promise_on_new_good_images():
    scores = np.random.default_rng(0).normal(size=(4000, 60))
    assert np.mean([row[0] > threshold(row[1:], 0.05) for row in scores]) == pytest.approx(0.05, abs=0.008)


def test_a_small_peak_survives_in_a_coarse_map():
    heat = np.zeros((1024, 4096), np.float32)
    heat[1000, 3000] = 1
    small = coarse(heat)
    assert small.size <= MOST_CELLS and np.argwhere(small == 1).tolist() == [[31, 93]]


@pytest.mark.parametrize(
    "output",
    [0.5, Anomaly(np.nan), Anomaly([1, 2]), Anomaly(1, np.ones(4)), Anomaly(1, np.full((2, 2), np.inf))],
)
def test_a_malformed_output_is_refused(output):
    with pytest.raises(BrokenContract):
        checked_anomaly(output)


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda heat: Anomaly(-heat.max(), heat), "wrong way round"),
        (lambda heat: Anomaly(1, heat), "did not learn"),
        (lambda heat: Anomaly(heat.max(), heat.T), "not highest at the defect"),
    ],
)
def test_the_check_names_a_mistake(tmp_path, mistake, message):
    trial = AnomalyTrial.make(tmp_path, None)
    with pytest.raises(BrokenContract, match=message):
        trial.judge([mistake(abs(image[..., 0] - 128.0)) for image in trial.images()])
