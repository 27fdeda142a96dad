import csv
import json
import os
import shutil
from functools import cache

import pytest
from typer.testing import CliRunner

from bench.cli import app
from bench.core.detection import SPLITS
from bench.core.folders import shipped
from bench.datasets.checks.data_check import check_dataset
from bench.datasets.loading import load_named_or_path
from bench.datasets.locating import named_card
from bench.datasets.published_copy import checksum, few_samples
from bench.datasets.reading import image_facts
from bench.datasets.reading.listing import base_name, list_files
from bench.datasets.strips.loading import load_strip_data
from tests.datasets.freeze import tiles_of
from tests.support import layouts

# The images and boxes of each part.
FROZEN = {
    "neu_det": [(1254, 2983), (181, 403), (365, 800)],
    "cr7_det": [(2900, 7712), (415, 1104), (825, 2204)],
    "bsdata": [(630, 257), (137, 47), (309, 181)],
    "magnetic_tile": [(932, 308), (139, 48), (269, 87)],
}


def counts(data):
    return [
        (len(samples), sum(len(s.boxes) for s in samples)) for samples in (data.train, data.val, data.test)
    ]


@pytest.mark.parametrize("name", ["neu_det", "deeppcb", "x_sdd", "cr7_det", "bsdata", "magnetic_tile"])
def test_the_cards_checksums(name, real_data):
    source = named_card(name).source
    assert checksum(real_data(name), source) == source.checksum


@pytest.mark.parametrize("name", FROZEN)
def test_a_frozen_split_has_its_counts_and_every_class_in_every_part(name, real_data):
    real_data(name)
    data = load_named_or_path(name)
    assert (counts(data), data.content) == (FROZEN[name], named_card(name).content)
    assert set(data.classes) == set(named_card(name).classes)
    for part in SPLITS:
        assert len({label for sample in getattr(data, part) for label in sample.labels}) == len(data.classes)


@pytest.mark.parametrize("name", [*FROZEN, "deeppcb"])
def test_a_few_images_read_alone_are_those_of_the_whole_reading(name, real_data):
    real_data(name)
    data = load_named_or_path(name)
    shown = data.test[:: len(data.test) // 16]
    few = few_samples(named_card(name), [one.name for one in shown], data.classes, data.channels)
    for one in shown:
        assert layouts.described([few[one.name]], data.classes) == layouts.described([one], data.classes)
        assert (
            few[one.name].boxes.tolist() == one.boxes.tolist() and (few[one.name].read() == one.read()).all()
        )


def test_a_few_images_are_not_read_from_a_copy_that_was_edited(real_data, tmp_path, monkeypatch):
    shutil.copytree(real_data("neu_det"), tmp_path / "neu_det", copy_function=os.symlink)
    monkeypatch.setenv("BENCH_DATA", str(tmp_path))
    asked = named_card("neu_det"), ["crazing_1.jpg"], ["crazing"], 1
    assert few_samples(*asked)
    (tmp_path / "neu_det/ANNOTATIONS/patches_1.xml").unlink()
    assert few_samples(*asked) is None


def test_x_sdds_shipped_split_is_the_one_that_would_be_made(real_data, tmp_path, monkeypatch):
    """If not, replace it by the file that this test makes."""
    real_data("x_sdd")
    monkeypatch.setenv("BENCH_CACHE", str(tmp_path))
    load_strip_data("x_sdd", "smoke")
    assert not list(tmp_path.glob("strips/*.json"))
    monkeypatch.setattr("bench.datasets.strips.catalogue.shipped", lambda _: tmp_path)
    load_strip_data("x_sdd", "smoke")
    (made,) = tmp_path.glob("strips/*.json")
    assert made.read_text() == (shipped("datasets") / f"x_sdd_split_{made.name}").read_text()


def test_no_magnetic_tile_crosses_the_split(real_data):
    files = [file for file in list_files(real_data("magnetic_tile")).images if file.endswith(".jpg")]
    tiles = {base_name(file): tile for file, tile in tiles_of(files).items()}
    assert (len(files), len(set(tiles.values()))) == (1344, 246)
    data = load_named_or_path("magnetic_tile")
    by_part = [{tiles[sample.name] for sample in getattr(data, part)} for part in SPLITS]
    assert sum(map(len, by_part)) == len(set.union(*by_part))


def test_neu_dets_first_split_has_the_reference_test_boxes(real_data, reference):
    real_data("neu_det")
    data = load_named_or_path("neu_det_v1")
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


@cache
def neu_det_v1():
    data = load_named_or_path("neu_det_v1")
    return data, [
        layouts.Picture(sample.path, 200, 200, [(name, *map(int, box)) for name, *box in boxes], part)
        for part in SPLITS
        for sample, (_, boxes) in zip(
            getattr(data, part), layouts.described(getattr(data, part), data.classes), strict=True
        )
    ]


examined = cache(image_facts._examine)


@pytest.mark.parametrize("layout", layouts.LAYOUTS)
def test_neu_det_rewritten_gives_the_same_data_and_scores(
    layout, real_data, reference, root, tmp_path, monkeypatch
):
    real_data("neu_det")
    data, pictures = neu_det_v1()
    # Every layout links to the same 1,800 files, so each is decoded once.
    monkeypatch.setattr(image_facts, "_examine", lambda link: examined(link.readlink()))
    layout(root, pictures)
    if layout in layouts.WITHOUT_SPLIT:
        assert counts(load_named_or_path(str(root))) == FROZEN["neu_det"]
        layouts.write(root / "dataset.toml", 'extends = "neu_det_v1"')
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
    check = check_dataset("neu_det")
    assert all(check.split.parts[pair.a] == check.split.parts[pair.b] for pair in check.overlaps)
    overlaps = check.as_json()["overlaps"]
    pairs = [(pair["a"], pair["b"]) for pair in overlaps if not pair["orientation"]]
    found = {frozenset(pair) for pair in pairs if len({name.rpartition("_")[0] for name in pair}) == 1}
    assert len(found & known) >= 0.95 * len(known)
    assert len(found & known) >= 0.90 * len(found)
