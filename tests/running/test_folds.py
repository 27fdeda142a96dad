import json
import shutil
from collections import Counter

import numpy as np
import pytest

from bench.core.detection import DetectionData
from bench.core.errors import BadInput
from bench.datasets.splits.folds import cut_into_folds
from bench.leaderboard.ranking import rank
from bench.leaderboard.statistics import NO_TRAINING, Estimate, compare
from bench.records.store import read_runs
from bench.scoring.metrics import summarise
from bench.tasks.detection.pooling import concatenated
from tests.leaderboard import folds_calibration
from tests.support.coco_files import bench, bench_json
from tests.support.detectors import CLASSES, Detector, World


def data_of(samples):
    return DetectionData("world", CLASSES, tuple(samples[10:]), tuple(samples[:4]), tuple(samples[4:10]), "")


@pytest.mark.parametrize("count", [2, 5, 12])
def test_each_image_is_tested_once_and_no_group_straddles_two_parts(count):
    samples = World(np.random.default_rng(0), 240).samples
    folds = cut_into_folds(data_of(samples), count)
    assert Counter(sample for fold in folds for sample in fold.test) == Counter(samples)
    assert max(Counter(sample for fold in folds for sample in fold.val).values()) == 1
    boxes = np.bincount(np.concatenate([sample.labels for sample in samples]))
    for fold in folds:
        parts = fold.train, fold.val, fold.test
        assert sum(map(len, parts)) == len(samples) and 0.07 < len(fold.val) / len(samples) < 0.13
        assert sum(len({sample.group for sample in part}) for part in parts) == 240
        tested = np.bincount(np.concatenate([sample.labels for sample in fold.test]))
        assert tested / boxes == pytest.approx(1 / count, rel=0.2)


def test_too_few_groups_are_refused():
    with pytest.raises(BadInput, match="needs 5 independent groups"):
        cut_into_folds(data_of(World(np.random.default_rng(0), 4, images_per_group=6).samples), 5)


def test_one_model_scores_the_same_pooled_as_whole(monkeypatch):
    monkeypatch.setattr(folds_calibration, "MISCALIBRATION", 0)
    world = folds_calibration.FoldedWorld(np.random.default_rng(0), 40, 3)
    pooled = concatenated(
        [world.fold_table(np.random.default_rng(1), Detector(), one) for one in world.tests]
    )
    assert summarise(pooled) == summarise(world.table(np.random.default_rng(1), Detector()))
    found, truths = pooled.detections, pooled.truths
    assert (truths.image[found.truth[pooled.hit]] == found.image[pooled.hit]).all()


def test_folds_that_disagree_withhold_a_verdict_that_steady_ones_give():
    rng = np.random.default_rng(0)
    world = folds_calibration.FoldedWorld(rng, 200, 5)
    base, steady = (world.pooled(rng, Detector(skill)) for skill in (1.6, 1.9))
    tables = [
        world.fold_table(rng, Detector(s), one)
        for s, one in zip((1, 3, 1.2, 2.8, 1.7), world.tests, strict=True)
    ]
    score = folds_calibration.headline
    erratic = Estimate([score(concatenated(tables))._replace(folds=tuple(map(score, tables)))])
    assert compare(steady, base).verdict == "better"
    assert compare(erratic, base).verdict == "tie"
    blind = [Estimate([one.seeds[0]._replace(folds=())], NO_TRAINING) for one in (erratic, base)]
    assert compare(*blind).verdict == "better"
    rows = [base, steady, world.pooled(rng, Detector(2.2))]
    assert [str(place) for place in rank(rows)] == ["3", "2", "1"]


def test_folds_are_one_row_that_resumes_compares_and_gates(project):
    project.add_model("slow", rate=0.02)
    options = "--models", "toy,slow", "--folds", "3"
    assert "fold 3/3" in project.run(*options, "--dry-run").stdout and not project.results.exists()
    assert project.run(*options).exit_code == 0

    toy, slow = bench_json("report")
    assert (toy["folds"], toy["images"], toy["seeds"], toy["training_noise"]) == (3, 26, [0], "own")
    assert len(set(toy["fold_scores"] + slow["fold_scores"])) > 2 and "--folds 3" in toy["command"]
    assert bench_json("compare", "toy", "slow", "--suite", "spots")["verdict"] is not None
    pooled = next(run for run in project.runs() if run.record.model == "toy")
    predicted = [box["image_id"] for box in json.loads((pooled.folder / "predictions.json").read_text())]
    assert len(set(predicted)) == len(predicted) > 10
    assert "fold1of3" in bench("predict", pooled.folder, "squares/images/test").output

    shutil.copytree(project.results, "baseline")
    for gone in (pooled.folder, pooled.folder.with_name(pooled.record.fold_runs[1])):
        shutil.rmtree(gone)
    assert "unfinished" in bench("report").output
    assert project.run(*options).exit_code == 0
    assert len(project.fits()) == 7 and len(read_runs(project.results, single_folds=True)[0]) == 8
    assert bench("gate", "--baseline", "baseline").exit_code == 0

    assert project.run("--folds", "3", "--robustness").exit_code == 0
    assert len(project.fits()) == 7 and len(project.runs()) == 2 and bench_json("report")[0]["robustness"]


def test_a_grid_and_seeds_give_one_row_for_each_setting(project):
    assert project.run("--folds", "2", "--seeds", "0,1", "--grid", "rate=0.02,0.2").exit_code == 0
    rows = bench_json("report")
    assert [(row["seeds"], row["folds"]) for row in rows] == [([0, 1], 2)] * 2
    assert sorted(row["chosen"] for row in rows) == [False, True]


def test_a_failed_fold_fails_the_row(project):
    project.add_model("toy", fault="raise")
    assert project.run("--folds", "2").exit_code == 1
    (row,) = bench_json("report")
    assert row["status"] == "failed" and row["cause"].startswith("Fold 1 of 2: KeyError")
    assert project.run("--folds", "1").exit_code == 2
