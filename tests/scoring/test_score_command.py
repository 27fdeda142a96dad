import json

import numpy as np
import pytest

from bench.datasets.loading import load_named_or_path
from bench.records.store import PREDICTIONS, read_runs
from bench.scoring.predictions import write_predictions
from tests.support.boxes import found, sample
from tests.support.coco_files import bench, bench_json, coco_results, coco_truth, refusal, write_json
from tests.support.detectors import CLASSES, Detector, World
from tests.support.project import write_squares

RNG = np.random.default_rng(0)
WORLD = World(RNG, groups=12)
FOUND = WORLD.predictions(RNG, Detector())
NAMED = coco_results(FOUND, lambda n: WORLD.samples[n].name, CLASSES.__getitem__)


@pytest.fixture
def truth(tmp_path):
    return write_json(tmp_path / "truth.json", coco_truth(WORLD.samples, CLASSES))


@pytest.fixture
def results(tmp_path):
    return write_json(tmp_path / "results.json", coco_results(FOUND))


@pytest.fixture
def clean(results, truth):
    scores = bench_json("score", results, "--data", truth)
    assert 0.5 < scores["map50"] < 1
    return scores


def test_ids_their_order_and_an_unused_parent_category_have_no_effect(clean, truth, results):
    ids = {"image_id": lambda n: 700 - 7 * n, "category_id": lambda n: 50 - 10 * n}
    other = coco_truth(WORLD.samples, CLASSES, **ids)
    other["categories"].insert(0, {"id": 99, "name": "defects", "supercategory": "none"})
    write_json(truth, other)
    assert bench_json("score", write_json(results, coco_results(FOUND, **ids)), "--data", truth) == clean


@pytest.mark.parametrize(
    "respell",
    [
        lambda row: row,
        lambda row: row | {"image_id": f"C:\\data\\{row['image_id'].upper()}"},
        lambda row: (
            row | {"image_id": "x/" + row["image_id"][:-4], "category_id": row["category_id"].title()}
        ),
        lambda row: row | {"file_name": row["image_id"], "image_id": 1, "extra": [1]},
    ],
)
def test_names_can_stand_in_for_ids(clean, truth, results, respell):
    assert bench_json("score", write_json(results, list(map(respell, NAMED))), "--data", truth) == clean


@pytest.mark.parametrize(
    ("header", "numbers"),
    [
        ("image,class,score,xmin,ymin,xmax,ymax", lambda x, y, w, h: (x, y, x + w, y + h)),
        ("filename,label,confidence,x,y,width,height", lambda *box: box),
        ("image,class,conf,cx,cy,w,h", lambda x, y, w, h: (x + w / 2, y + h / 2, w, h)),
    ],
)
@pytest.mark.parametrize("spreadsheet", [False, True])
def test_a_csv_gives_the_same_scores(clean, truth, tmp_path, header, numbers, spreadsheet):
    lines = [header, "0.png,,,,,,"]
    for row in NAMED:
        values = ",".join(map(str, (row["score"], *numbers(*row["bbox"]))))
        lines.append(f"{row['image_id']},{row['category_id']},{values}")
    text = "\n".join(lines)
    if spreadsheet:
        text = text.replace(",", ";").replace(".", ",").replace(",png", ".png").replace("\n", "\r\n\r\n")
        text = f"\ufeffMy detections\r\n{text.upper()}"
    (tmp_path / "found.csv").write_bytes(text.encode())
    assert bench_json("score", tmp_path / "found.csv", "--data", truth) == clean


def test_a_label_studio_task_without_boxes_is_not_taken_for_clean(truth, results):
    document = coco_truth([sample("a", [(0, 0, 9, 9)], [0]), sample("b")], ["pit"])
    write_json(results, coco_results([[0, 1], [0, 0], [(0, 0, 9, 9)] * 2, [0.5, 0.9]]))
    for contributor, images, score in ("a mill", 2, 0.5), ("Label Studio", 1, 1):
        write_json(truth, document | {"info": {"contributor": contributor}})
        scores = bench_json("score", results, "--data", truth)
        assert (scores["images"], scores["map50"]) == (images, score)


def test_an_empty_list_scores_zero(truth, results):
    assert bench_json("score", write_json(results, []), "--data", truth)["map50"] == 0


def test_the_cap_grows_with_the_frame(truth, results):
    boxes = [(25 * n, 0, 25 * n + 20, 20) for n in range(150)]
    write_json(results, coco_results([[0] * 150, [0] * 150, boxes, [0.9] * 150]))
    for height, cap, score in (1024, 400, 1), (64, 100, 67 / 101):
        write_json(truth, coco_truth([sample("a", boxes, [0] * 150, size=(4096, height))], ["mark"]))
        result = bench("score", results, "--data", truth, "--json")
        scores = json.loads(result.stdout)
        assert (scores["max_detections"], scores["map50"]) == (cap, pytest.approx(score))
        assert ("50 predictions are past the cap" in result.stderr) == (cap == 100)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"image_id": 9999}, "result 3: The truth file has no image with the id 9999"),
        ({"category_id": 0}, "ids shifted"),
        ({"category_id": "crazng"}, "Did you mean 'crazing'"),
        ({"category_id": None}, "result 3: category_id is missing"),
        ({"bbox": [5, 5, -1, 4]}, "result 3: the box has a negative width"),
        ({"bbox": [1, 2, 3]}, "$[2].bbox"),
        ({"score": "nan"}, "result 3: the box or its score is not a finite number"),
        ({"score": float("nan")}, "NaN"),
    ],
)
def test_one_bad_result_is_named(truth, results, change, message):
    rows = coco_results(FOUND)
    rows[2] |= change
    assert message in refusal("score", write_json(results, rows), "--data", truth)


def test_a_bad_csv_line_is_named(truth, tmp_path):
    (tmp_path / "found.csv").write_text(
        "image,class,score,x1,y1,x2,y2\n0.png,scale,.5,1,1,9,9\n0.png,scale,,1,1,9,9"
    )
    assert "found.csv, line 3" in refusal("score", tmp_path / "found.csv", "--data", truth)


@pytest.mark.parametrize(
    ("box", "message"),
    [([0.1, 0.1, 0.2, 0.2], "fractions of the image"), ([150, 20, 180, 60], "two corners")],
)
def test_boxes_in_other_units_are_refused(truth, results, box, message):
    rows = [row | {"bbox": box} for row in coco_results(FOUND)]
    assert message in refusal("score", write_json(results, rows), "--data", truth)


def test_swapped_missing_and_unnamed_files_are_refused(truth, results, tmp_path):
    assert "COCO results are a list" in refusal("score", truth, "--data", results)
    assert "not a COCO truth file" in refusal("score", results, "--data", results)
    assert "gone.json" in refusal("score", tmp_path / "gone.json", "--data", truth)
    assert "--suite NAME, or --data PATH" in refusal("score", results)
    assert "not about boxes" in refusal("score", results, "--suite", "periodic")


def test_the_table_shows_each_class_with_its_interval(clean, truth, results):
    shown = bench("score", results, "--data", truth).stdout
    (overall,) = [line.split() for line in shown.splitlines() if line.startswith("all (mAP)")]
    assert float(overall[4]) < float(overall[3]) == round(100 * clean["map50"], 1) < float(overall[6])
    assert all(name in shown for name in CLASSES)


def test_a_recorded_row_is_imported_untimed_and_can_be_scored_again(clean, truth, results, tmp_path):
    assert (
        bench_json("score", results, "--data", truth, "--record", "../mine", "--out", tmp_path / "out")
        == clean
    )
    (run,), damaged = read_runs(tmp_path / "out")
    assert (run.record.model, run.record.imported, run.record.latency_ms, damaged) == (
        "../mine",
        True,
        None,
        [],
    )
    assert bench_json("score", run.folder / PREDICTIONS, "--data", truth) == clean


class TestOnADataSet:
    @pytest.fixture
    def data(self, tmp_path):
        write_squares(tmp_path / "squares")
        return load_named_or_path(str(tmp_path / "squares"))

    def perfect(self, folder, data, samples):
        path = folder / "found.json"
        write_predictions(path, samples, data.classes, [found((*one.boxes[0], 0.5, 0)) for one in samples])
        return "score", path, "--data", folder / "squares"

    def test_predictions_on_validation_images_give_the_threshold(self, data, tmp_path):
        assert "threshold" not in bench_json(*self.perfect(tmp_path, data, data.test))
        scores = bench_json(*self.perfect(tmp_path, data, data.train + data.val + data.test))
        assert (scores["map50"], scores["images"], scores["threshold"], scores["recall"]) == (1, 10, 0.5, 1)

    def test_predictions_made_on_another_split_are_refused(self, data, tmp_path):
        assert "another split" in refusal(*self.perfect(tmp_path, data, data.train[:8] + data.test[:2]))

    def test_nothing_is_recorded_inside_the_data(self, data, tmp_path):
        options = "--record", "mine", "--out", tmp_path / "squares/results"
        assert "inside the data set" in refusal(*self.perfect(tmp_path, data, data.test), *options)

    def test_ids_need_their_truth_file(self, data, tmp_path):
        ids = write_json(tmp_path / "ids.json", coco_truth(data.test, data.classes))
        rows = coco_results([range(10), [0] * 10, [one.boxes[0] for one in data.test], [0.5] * 10])
        command = "score", write_json(tmp_path / "found.json", rows), "--data", tmp_path / "squares"
        assert "Give it with --ids" in refusal(*command)
        assert bench_json(*command, "--ids", ids)["map50"] == 1


def test_deeppcb_is_also_scored_by_its_authors_rule(real_data, tmp_path):
    real_data("deeppcb")
    data = load_named_or_path("deeppcb")
    narrow = [
        found(
            *[
                (x1, y1, x1 + 0.4 * (x2 - x1), y2, 0.9, label)
                for (x1, y1, x2, y2), label in zip(one.boxes, one.labels, strict=True)
            ]
        )
        for one in data.test
    ]
    write_predictions(tmp_path / "found.json", data.test, data.classes, narrow)
    scores = bench_json("score", tmp_path / "found.json", "--suite", "deeppcb")
    assert (scores["map33"], scores["map50"], scores["boxes"]) == (1, 0, 3140)
