"""Detectors beside anomaly models, on made-up runs."""

import re

import numpy as np
import pytest

from bench.records.schema import DataSummary
from bench.reporting.report import load_report
from bench.scoring.table import MatchTable
from tests.support.boxes import sample
from tests.support.coco_files import bench, bench_json
from tests.support.made_up_runs import detector_run, record
from tests.support.report_tables import by_model, lines, tables
from tests.support.sorted_images import anomaly_run

SAMPLES = [sample(f"{n}.png", [(10, 10, 35, 35)][: n % 2], [n // 2 % 2][: n % 2]) for n in range(160)]
PROTOCOL = record("any", classes=("pit", "dent")).protocol


def detector(results, model, skill, share=1, seeds=1, **fields):
    fields = {
        "protocol": PROTOCOL,
        "dataset": DataSummary(name="neu_det", train_boxes=round(400 * share)),
    } | fields
    overrides = {"train_share": share} if share < 1 else {}
    return [
        detector_run(results, model, skill, SAMPLES, seed=seed, overrides=overrides, **fields)
        for seed in range(seeds)
    ]


@pytest.fixture
def results(tmp_path):
    anomaly_run(tmp_path, "patchcore", 1.2, SAMPLES, PROTOCOL, title="PatchCore")
    return tmp_path


def test_only_detectors_of_the_same_split_stand_beside_it(results):
    (run,) = detector(results, "millnet", 0.9)
    detector(results, "reshuffled", 0.9, protocol=PROTOCOL.model_copy(update={"split": "other"}))
    detector(results, "hasty", 0.9, profile="smoke")
    (table,) = tables(results, suite="anomaly")
    rows = by_model(table)
    assert list(rows) == ["patchcore", "millnet"]
    assert "supervised" in rows["millnet"]["model"].tags and rows["millnet"]["rank"].value is None

    found = MatchTable.load(run.table()).detections
    scores = np.array([found.score[found.image == image].max() for image in range(len(SAMPLES))])
    own, theirs = bench_json("report", "--results", results, "--suite", "anomaly")
    assert theirs["auroc"] == pytest.approx((np.sign(scores[1::2, None] - scores[::2]).mean() + 1) / 2)
    assert (own["supervised"], theirs["supervised"], theirs["train_boxes"]) == (False, True, 400)


@pytest.mark.parametrize(
    ("skills", "seeds", "answer"),
    [
        ((0.2, 0.99, 1), 3, r"It beats PatchCore from 120 labelled defects .*not yet with 40 labelled"),
        ((0.2, 0.99, 1), 1, r"more than the test set's noise from 120 .* no verdict"),
        ((1, 0.2, 1), 1, "from 400 labelled defects"),
        ((0.1, 0.2, 0.3), 1, "does not beat PatchCore, even with 400"),
    ],
)
def test_it_says_after_how_many_labels_a_detector_wins(results, skills, seeds, answer):
    for share, skill in zip((0.1, 0.3, 1), skills, strict=True):
        detector(results, "millnet", skill, share, seeds if share == 1 else 1)
    (section,) = (one for one in load_report(results, "anomaly").document.sections if one.key == "labels")
    assert re.search(answer, section.statements[0].text)
    brief = bench("report", "--results", results, "--suite", "anomaly").stdout
    assert section.statements[0].text in " ".join(brief.split())
    assert [line["train_boxes"].value for line in lines(section.tables[0])] == [0, 40, 120, 400]


def test_anomaly_models_are_compared_on_any_metric_and_class(results):
    for seed in range(3):
        anomaly_run(results, "sharp", 4, SAMPLES, PROTOCOL, seed=seed)
    asked = "compare", "sharp", "patchcore", "--suite", "anomaly", "--results", results
    assert bench_json(*asked)["verdict"] == "better"
    assert bench_json(*asked, "--metric", "recall_at_5", "--class", "pit")["delta"] > 0.3
