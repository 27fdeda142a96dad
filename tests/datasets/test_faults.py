import json
import os

import numpy as np
import PIL.Image
import PIL.ImageOps
import pytest

from bench.core.errors import BadInput
from bench.datasets.checks.data_check import check_dataset
from bench.datasets.loading import load_named_or_path
from bench.datasets.reading import boxes
from tests.support import layouts
from tests.support.layouts import Picture, voc_text, write


def load(path):
    return load_named_or_path(str(path))


def check(path):
    return check_dataset(str(path), search=False).as_json()


def messages(summary, kind):
    return [problem["message"] for problem in summary["problems"] if problem["kind"] == kind]


def sample_named(data, stem):
    return next(sample for sample in data.train + data.val + data.test if sample.path.stem == stem)


def edit(path, old, new):
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new, 1))


@pytest.mark.parametrize(
    ("layout", "file", "old", "new", "message"),
    [
        (
            layouts.labelimg_yolo,
            "strip_001.txt",
            "\n0 ",
            "\n0 0.5 ",
            "strip_001.txt, line 2: it has 6 values",
        ),
        (layouts.labelimg_yolo, "strip_001.txt", "\n0 ", "\n3 ", "line 2: class 3 is not among the 3 names"),
        (layouts.labelimg_yolo, "strip_001.txt", "\n0 0.", "\n0 30.", "line 2: .* not pixels"),
        (layouts.labelimg_yolo, "strip_001.txt", "0.250000", "nan", "line 1: a coordinate is 'nan'"),
        (
            layouts.labelimg_voc,
            "strip_001.xml",
            ">64</xmax",
            ">6A</xmax",
            "strip_001.xml, line 3: <xmax> is '6A'",
        ),
        (
            layouts.labelimg_voc,
            "strip_001.xml",
            "scratch</name>",
            "scratch",
            "strip_001.xml, line 3: not valid XML",
        ),
        (layouts.labelimg_voc, "strip_001.xml", ">64</width", ">128</width", "states a size of 128x48"),
        (
            layouts.plain_csv,
            "boxes.csv",
            ",1,3,",
            ",one,3,",
            "boxes.csv, line 3: column 'xmin' needs a number",
        ),
        (layouts.plain_csv, "boxes.csv", ",1,3,", ",1,5,3,", "boxes.csv, line 3: 9 cells under 8 headings"),
        (layouts.plain_csv, "boxes.csv", "roll_mark", "", "boxes.csv, line 3: the class name is missing"),
        (layouts.plain_csv, "boxes.csv", "ymax", "ymx", "boxes need the columns"),
        (
            layouts.plain_coco,
            "annotations/all.json",
            '"image_id": 0',
            '"image_id": 1',
            r"annotations\[0\]: no image",
        ),
        (layouts.plain_coco, "annotations/all.json", '"id": 3,', '"id": 0,', "another image has the same id"),
        (layouts.plain_coco, "annotations/all.json", "]}", "]", "all.json, line 1: not valid JSON"),
        (layouts.labelme, "json/strip_001.json", '"points"', '"dots"', r"shapes\[0\]: 'points' is missing"),
        (layouts.roboflow_yolo, "data.yaml", "nc: 3", "nc: 4", "`nc` does not equal"),
    ],
)
def test_one_bad_label_stops_a_run_and_is_named(layout, file, old, new, message, pictures, root):
    layout(root, pictures)
    edit(root / file, old, new)
    with pytest.raises(BadInput, match=message):
        load(root)


def test_the_check_lists_every_problem_and_counts_what_will_be_used(pictures, root):
    pictures[0].boxes = [
        *[("scratch", 1, 1, 9, 9)] * 2,
        ("scratch", 9, 9, 5, 20),
        ("scratch", 50, 40, 70, 60),
        ("scratch", 70, 0, 80, 9),
        ("Scratch", 2, 2, 9, 9),
        ("scrach", 3, 3, 9, 9),
        ("d", 4, 4, 9, 9),
    ]
    layouts.labelimg_voc(root, pictures)
    pictures[1].path.write_bytes(pictures[1].path.read_bytes()[:900])
    (root / "strip_002.png").unlink()
    (root / "strip_004.xml").unlink()
    summary = check(root)
    assert summary["images"] == 12
    assert summary["classes"] == {"d": 1, "inclusion": 4, "roll_mark": 3, "scrach": 1, "scratch": 13}
    assert summary["boxes"] == 22
    for kind, text in {
        "unreadable_image": "strip_001.png",
        "orphan_label": "strip_002.xml",
        "unlabelled_image": "strip_004.png",
        "repeated_box": "strip_000.xml, line 3",
        "empty_box": "strip_000.xml, line 4",
        "box_out_of_bounds": "line 5: the 'scratch' box reaches outside",
        "class_spelling": "'Scratch' (1 box) is read as 'scratch'",
        "misspelt_class": "'scrach' (1 box) looks like a misspelling of 'scratch'",
    }.items():
        assert any(text in message for message in messages(summary, kind)), kind
    assert len(messages(summary, "box_out_of_bounds")) == 2


def test_a_run_says_what_it_left_out(pictures, root, capsys):
    pictures[0].boxes.append(("scratch", 9, 9, 9, 20))
    layouts.plain_coco(root, pictures)
    load(root)
    assert "has no area" in capsys.readouterr().err


def test_voc_that_counts_from_0_is_not_shifted_but_one_stray_0_shifts_nothing(pictures, root, tmp_path):
    for picture in pictures:
        picture.boxes.append(("scratch", 0, 0, 5, 5))
        write(root / f"{picture.path.stem}.xml", voc_text(picture, layouts.put(picture, root), start=0))
    layouts.labelimg_voc(tmp_path / "plain", pictures)
    edit(tmp_path / "plain/strip_003.xml", "<xmin>1<", "<xmin>0<")
    assert load(root).content == load(tmp_path / "plain").content
    write(root / "dataset.toml", "first_pixel = 1")
    assert sample_named(load(root), "strip_002").boxes.tolist() == [[0, 0, 5, 5], [1, 2, 32, 21]]


@pytest.mark.parametrize("drawn_on", ["stored", "upright"])
@pytest.mark.parametrize("orientation", [5, 6, 7, 8])
def test_boxes_land_on_the_defect_under_exif_rotation(orientation, drawn_on, pictures, root, tmp_path):
    stored = np.zeros((48, 64), np.uint8)
    stored[5:15, 10:30] = 255
    exif = PIL.Image.Exif()
    exif[0x0112] = orientation
    PIL.Image.fromarray(stored).save(path := tmp_path / "turned.jpg", exif=exif, quality=100)
    seen = stored if drawn_on == "stored" else np.array(PIL.ImageOps.exif_transpose(PIL.Image.open(path)))
    rows, columns = np.nonzero(seen > 128)
    box = ("scratch", columns.min(), rows.min(), columns.max() + 1, rows.max() + 1)
    layouts.labelimg_voc(root, [*pictures, Picture(path, seen.shape[1], seen.shape[0], [box], "train")])
    sample = sample_named(load(root), "turned")
    x1, y1, x2, y2 = sample.boxes[0].astype(int)
    assert sample.read().shape == (sample.height, sample.width, 1) == (64, 48, 1)
    assert (sample.read()[y1:y2, x1:x2] > 128).sum() == (x2 - x1) * (y2 - y1) == 200


def test_deep_images_share_one_window_which_the_card_can_set(pictures, root):
    for index, picture in enumerate(pictures):
        deep = 1000 + layouts.noise(index).astype(np.uint16) * (1 if index else 8)
        picture.path = picture.path.with_suffix(".tif")
        PIL.Image.fromarray(deep).save(picture.path)
    layouts.labelimg_voc(root, pictures)
    data = load(root)
    assert [sample_named(data, f"strip_00{index}").read().max() for index in (0, 1)] == [255, 32]
    write(root / "dataset.toml", "window = [1000, 1255]")
    assert (sample_named(load(root), "strip_001").read()[..., 0] == layouts.noise(1)).all()
    assert load(root).content != data.content


def test_colour_is_kept_unless_the_card_says_grey(pictures, root):
    PIL.Image.fromarray(np.dstack([layouts.noise(0)] * 3)).save(pictures[0].path)
    layouts.labelimg_voc(root, pictures)
    assert load(root).channels == 1
    PIL.Image.fromarray(np.dstack([layouts.noise(seed) for seed in (0, 0, 99)])).save(pictures[0].path)
    colour = load(root)
    assert colour.channels == sample_named(colour, "strip_001").read().shape[2] == 3
    write(root / "dataset.toml", "grey = true")
    assert load(root).channels == 1
    assert load(root).content != colour.content


def test_the_hash_follows_edits_that_keep_size_and_date(pictures, root):
    pictures[0].path = pictures[0].path.with_suffix(".bmp")
    PIL.Image.fromarray(layouts.noise(0)).save(pictures[0].path)
    layouts.labelimg_voc(root, pictures)
    hashes = {load(root).content}
    for file, change in (
        (root / "strip_001.xml", lambda file: edit(file, ">21<", ">22<")),
        (pictures[0].path, PIL.Image.fromarray(layouts.noise(99)).save),
    ):
        before = file.stat()
        change(file)
        os.utime(file, ns=(before.st_atime_ns, before.st_mtime_ns))
        assert file.stat().st_size == before.st_size
        hashes.add(load(root).content)
    assert len(hashes) == 3


@pytest.mark.parametrize(
    ("layout", "card", "clean"),
    [
        (layouts.labelimg_voc, "", 1),
        (layouts.labelimg_voc, 'unlabelled = "clean"', 2),
        (layouts.labelimg_yolo, "", 2),
        (layouts.labelimg_yolo, 'unlabelled = "skip"', 0),
    ],
)
def test_images_without_a_label(layout, card, clean, pictures, root):
    layout(root, pictures[2:])
    layouts.put(pictures[0], root)
    layouts.put(pictures[1], root / "Defect-free")
    write(root / "dataset.toml", card)
    assert check(root)["clean_images"] == clean


@pytest.mark.parametrize(
    "layout", [layouts.labelimg_voc, layouts.labelimg_yolo, layouts.plain_coco, layouts.labelme]
)
def test_an_empty_label_is_a_clean_image(layout, pictures, root):
    pictures[0].boxes = []
    layout(root, pictures)
    assert sample_named(load(root), "strip_000").boxes.shape == (0, 4)
    assert check(root)["problems"] == []


def test_nothing_in_a_data_yaml_is_executed(pictures, root, tmp_path):
    layouts.roboflow_yolo(root, pictures)
    marker = tmp_path / "ran"
    extra = f"download: touch {marker}\nhook: !!python/object/apply:os.mkdir ['{marker}']\nnames:"
    edit(root / "data.yaml", "names:", extra)
    assert len(load(root).train) == 9
    assert not marker.exists()


def test_xml_entities_deep_json_and_too_many_boxes_are_refused(pictures, root, monkeypatch):
    monkeypatch.setattr(boxes, "MOST_BOXES", 1)
    layouts.labelimg_voc(root, pictures)
    edit(root / "strip_000.xml", "<annotation>", '<!DOCTYPE a [<!ENTITY b "c">]><annotation>')
    write(root / "deep.json", "[" * 100_000)
    text = json.dumps(check(root)["problems"])
    assert "declares entities" in text and "nested too deeply" in text and "the limit is 1." in text


def test_a_label_that_fits_two_different_images_is_an_error(pictures, root):
    layouts.plain_csv(root, pictures)
    (root / "images/strip_000.png").unlink()
    layouts.put(pictures[0], root / "a")
    layouts.put(pictures[1], root / "b", "strip_000.png")
    with pytest.raises(BadInput, match=r"could be for a/strip_000\.png or b/strip_000\.png"):
        load(root)


def test_yolo_without_names_needs_them_from_the_card(pictures, root):
    layouts.labelimg_yolo(root, pictures)
    content = load(root).content
    (root / "classes.txt").unlink()
    with pytest.raises(BadInput, match="nothing names them"):
        load(root)
    write(root / "dataset.toml", '[classes]\nscratch = ["0"]\nroll_mark = ["1"]\ninclusion = ["2"]')
    assert load(root).content == content


def test_numbered_classes_are_neither_merged_nor_suspect(pictures, root):
    names = ("-11", "1.1", "11", "scale_1", "scale_2")
    for index, picture in enumerate(pictures):
        picture.boxes = [(names[index % 5], 1, 1, 9, 9)]
    layouts.plain_coco(root, pictures)
    summary = check(root)
    assert (tuple(summary["classes"]), summary["problems"]) == (names, [])
