import csv
import json

import pytest
from typer.testing import CliRunner

from bench.cli import app
from bench.core.detection import SPLITS
from bench.datasets.checks.data_check import check_dataset
from bench.datasets.fetching import checksum
from bench.datasets.loading import load_named_or_path
from bench.datasets.locating import named_card
from tests.support import layouts


def counts(data):
    return [
        (len(samples), sum(len(s.boxes) for s in samples)) for samples in (data.train, data.val, data.test)
    ]


@pytest.mark.parametrize("name", ["neu_det", "deeppcb", "x_sdd"])
def test_the_cards_checksums(name, real_data):
    source = named_card(name).source
    assert checksum(real_data(name), source) == source.checksum


def test_neu_det_has_the_reference_test_boxes(real_data, reference):
    real_data("neu_det")
    data = load_named_or_path("neu_det")
    assert (counts(data), data.channels) == ([(1260, 2957), (180, 395), (360, 834)], 1)
    assert data.content == named_card("neu_det").content
    truth = json.loads((reference / "neu_det_test.json").read_text())
    names = {category["id"]: category["name"] for category in truth["categories"]}
    boxes = {image["id"]: [] for image in truth["images"]}
    for entry in truth["annotations"]:
        x, y, width, height = entry["bbox"]
        boxes[entry["image_id"]].append((names[entry["category_id"]], x, y, x + width, y + height))
    expected = [(image["file_name"], sorted(boxes[image["id"]])) for image in truth["images"]]
    assert layouts.described(data.test, data.classes) == expected


def test_deeppcb_has_the_official_split_and_validates_on_other_boards(real_data):
    folder = real_data("deeppcb")
    data = load_named_or_path("deeppcb")
    assert (counts(data), data.channels) == ([(900, 6213), (100, 660), (500, 3140)], 1)
    official = {
        line.split()[0].split("/")[-1] for line in (folder / "PCBData/test.txt").read_text().splitlines()
    }
    assert {sample.name.replace("_test", "") for sample in data.test} == official
    assert not {sample.path.parent for sample in data.val} & {sample.path.parent for sample in data.train}
    by_path = load_named_or_path(str(folder))
    assert (by_path.content, counts(by_path)) == (named_card("deeppcb").content, counts(data))


@pytest.mark.parametrize("layout", layouts.LAYOUTS)
def test_neu_det_rewritten_gives_the_same_data_and_scores(layout, real_data, reference, root, tmp_path):
    real_data("neu_det")
    data = load_named_or_path("neu_det")
    pictures = [
        layouts.Picture(sample.path, 200, 200, [(name, *map(int, box)) for name, *box in boxes], part)
        for part in SPLITS
        for sample, (_, boxes) in zip(
            getattr(data, part), layouts.described(getattr(data, part), data.classes), strict=True
        )
    ]
    layout(root, pictures)
    copy = load_named_or_path(str(root))
    assert (copy.content, copy.classes, counts(copy)) == (data.content, data.classes, counts(data))
    assert [(s.path.resolve(), s.group) for s in copy.test] == [
        (s.path.resolve(), s.group) for s in data.test
    ]

    truth = json.loads((reference / "neu_det_test.json").read_text())
    files = {image["id"]: image["file_name"] for image in truth["images"]}
    rows = [
        f"{files[entry['image_id']]},{data.classes[entry['category_id'] - 1]},{entry['score']},"
        + ",".join(map(str, entry["bbox"]))
        for entry in json.loads((reference / "predictions_fpn.json").read_text())
    ]
    predictions = layouts.write(tmp_path / "fpn.csv", "\n".join(["image,class,score,x,y,w,h", *rows]))
    result = CliRunner().invoke(app, ["score", str(predictions), "--data", str(root), "--json"])
    expected = json.loads((reference / "expected.json").read_text())["fpn"]
    assert json.loads(result.stdout)["map50"] == pytest.approx(expected["map50"], abs=2e-6)


def test_the_overlap_search_finds_the_reference_pairs(real_data, reference):
    real_data("neu_det")
    with (reference / "neu_det_overlaps.csv").open() as file:
        known = {frozenset((row["a"], row["b"])) for row in csv.DictReader(file)}
    pairs = [(pair["a"], pair["b"]) for pair in check_dataset("neu_det").as_json()["overlaps"]]
    found = {frozenset(pair) for pair in pairs if len({name.rpartition("_")[0] for name in pair}) == 1}
    assert len(found & known) >= 0.95 * len(known)
    assert len(found & known) >= 0.90 * len(found)
