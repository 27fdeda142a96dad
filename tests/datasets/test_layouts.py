import os
import shutil
import sys

import pytest

from bench.core.detection import SPLITS
from bench.datasets.checks.data_check import check_dataset
from bench.datasets.loading import load_named_or_path
from tests.support import layouts
from tests.support.layouts import described, voc_text, write


def load(path):
    return load_named_or_path(str(path))


def parts(data):
    return {part: described(getattr(data, part), data.classes) for part in SPLITS}


def everything(data):
    return sorted(described(data.train + data.val + data.test, data.classes))


def expected(pictures, *wanted):
    return [(picture.path.name, sorted(picture.boxes)) for picture in pictures if picture.part in wanted]


@pytest.mark.parametrize("layout", layouts.LAYOUTS)
def test_every_layout_gives_the_same_data(layout, pictures, root, tmp_path):
    layout(root, pictures)
    layouts.labelimg_voc(tmp_path / "plain", pictures)
    data = load(root)
    assert everything(data) == expected(pictures, *SPLITS)
    assert data.classes == layouts.CLASSES
    assert data.content == load(tmp_path / "plain").content
    assert check_dataset(str(root)).reading.problems == []


@pytest.mark.parametrize("layout", layouts.WITH_SPLIT)
def test_a_given_split_is_kept(layout, pictures, root):
    layout(root, pictures)
    assert parts(load(root)) == {part: expected(pictures, part) for part in SPLITS}


@pytest.mark.parametrize("layout", layouts.WITHOUT_SPLIT)
def test_a_made_split_is_the_same_in_any_format_on_any_machine(layout, pictures, root, tmp_path):
    layouts.labelimg_voc(tmp_path / "plain", pictures)
    first = parts(load(tmp_path / "plain"))
    shutil.rmtree(tmp_path / "splits")
    layout(root, pictures)
    assert parts(load(root)) == first


def test_a_lone_held_out_part_is_the_test_part_and_val_comes_from_train(pictures, root):
    layouts.kaggle(root, pictures)
    found = parts(load(root))
    assert found["test"] == expected(pictures, "test")
    assert found["val"]
    assert sorted(found["train"] + found["val"]) == expected(pictures, "train", "val")


@pytest.mark.parametrize(
    ("layout", "file"),
    [
        (layouts.ultralytics, "data.yaml"),
        (layouts.plain_coco, "annotations/all.json"),
        (layouts.plain_csv, "boxes.csv"),
    ],
)
def test_the_path_may_be_the_label_file(layout, file, pictures, root):
    layout(root, pictures)
    assert parts(load(root / file)) == parts(load(root))


def test_a_data_yaml_may_lie_apart_from_its_images(pictures, root, tmp_path):
    layouts.ultralytics(root, pictures)
    text = (root / "data.yaml").read_text().replace("D:/steel", f"../{root.name}")
    assert parts(load(write(tmp_path / "configs/steel.yaml", text))) == parts(load(root))


def test_the_same_names_in_each_part_stay_apart(pictures, root):
    names = layouts.names_of(pictures)
    write(root / "classes.txt", "\n".join(names))
    for part, members in layouts.by_part(pictures):
        for index, picture in enumerate(members):
            layouts.put(picture, root / "images" / part, f"{index}.png")
            write(root / f"labels/{part}/{index}.txt", layouts.yolo_text(picture, names))
    data = load(root)
    assert parts(data) == {part: expected(pictures, part) for part in SPLITS}
    assert len({sample.name for sample in data.train + data.val + data.test}) == len(pictures)


def test_every_coil_folder_may_have_the_same_frame_names(pictures, root):
    for coil, picture in enumerate(pictures):
        layouts.put(picture, root / f"images/coil {coil}", "0001.png")
        write(root / f"labels/coil {coil}/0001.xml", voc_text(picture, "0001.png"))
    write(root / "dataset.toml", "group = '(coil \\d+)/'")
    data = load(root)
    assert everything(data) == expected(pictures, *SPLITS)
    assert all(sample.coil == sample.path.parent.name for sample in data.train)


@pytest.mark.skipif(sys.platform != "linux", reason="other systems refuse such names")
def test_file_names_that_are_no_text(pictures, root):
    for picture in pictures:
        name = layouts.put(picture, root, os.fsdecode(b"\xb8\xd6") + picture.path.name)
        write((root / name).with_suffix(".xml"), voc_text(picture, ""))
    assert everything(load(root)) == expected(pictures, *SPLITS)


def test_each_folder_may_have_its_own_classes_txt(pictures, root):
    for folder, members, step in (("monday", pictures[:8], 1), ("tuesday", pictures[8:], -1)):
        write(root / folder / "classes.txt", "\n".join(names := layouts.CLASSES[::step]))
        for picture in members:
            layouts.put(picture, root / folder)
            write(root / folder / f"{picture.path.stem}.txt", layouts.yolo_text(picture, names))
    assert everything(load(root)) == expected(pictures, *SPLITS)


def test_gc10_det_is_read_as_it_is_and_split_by_coil(pictures, root):
    for index, picture in enumerate(pictures):
        name = f"img_0{index % 2}_44021{index % 5}_{index:05}"
        picture.boxes = [
            ({3: "10_yaozhed", 4: "d"}.get(index, "10_yaozhe"), 1, 1, 9, 9),
            ("7_yiwu", 2, 2, 9, 9),
        ]
        layouts.put(picture, root / str(1 + index % 3), f"{name}.jpg")
        if index:
            write(root / f"lable/{name}.xml", voc_text(picture, f"{name}.jpg"))
    layouts.put(picture, root / "10", f"{name}.jpg")
    data = load(root)
    assert data.classes == ("10_yaozhe", "7_yiwu")
    coils = [{sample.coil for sample in getattr(data, part)} for part in SPLITS]
    assert sum(map(len, coils)) == len(set.union(*coils)) == 5
    summary = check_dataset(str(root)).as_json()
    assert (summary["images"], summary["classes"]) == (14, {"10_yaozhe": 13, "7_yiwu": 14})
    assert {problem["kind"] for problem in summary["problems"]} == {"ignored_class", "unlabelled_image"}


def test_two_formats_in_one_folder_are_named_and_the_card_chooses(pictures, root):
    layouts.labelimg_voc(root, pictures)
    write(root / "boxes.csv", layouts.csv_text([(picture.path.name, picture) for picture in pictures[:12]]))
    found = check_dataset(str(root)).reading
    assert (found.format, [problem.kind for problem in found.problems]) == ("voc", ["unused_labels"])
    write(root / "dataset.toml", 'format = "CSV"')
    assert check_dataset(str(root)).reading.format == "csv"


@pytest.mark.parametrize("layout", layouts.LAYOUTS)
def test_files_as_windows_saves_them(layout, pictures, root):
    layout(root, pictures)
    clean = load(root)
    before = clean.content, parts(clean)
    for file in [file for file in root.rglob("*") if file.is_file()]:
        if not file.is_symlink():
            text = file.read_text(encoding="utf-8-sig").replace("\n", "\r\n\r\n")
            file.write_text("\ufeff" + text, encoding="utf-8", newline="")
            (file.parent / f"._{file.name}").write_bytes(b"\0\5")
        file.rename(file.with_suffix(file.suffix.upper()))
    saved = load(root)
    assert (saved.content, parts(saved)) == before


def test_nothing_is_written_into_the_data_set(pictures, root):
    layouts.labelimg_yolo(root, pictures)
    before = {file: file.stat().st_mtime_ns for file in (root, *root.rglob("*"))}
    load(root)
    assert {file: file.stat().st_mtime_ns for file in (root, *root.rglob("*"))} == before
