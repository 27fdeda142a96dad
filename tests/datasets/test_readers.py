"""Labels that are well formed, and easy to misread."""

import json

import pytest

from bench.core.detection import SPLITS
from bench.core.errors import BadInput
from bench.datasets.checks.data_check import check_dataset
from bench.datasets.loading import load_named_or_path
from tests.support import layouts
from tests.support.layouts import put, write


def load(path):
    return load_named_or_path(str(path))


def read(path):
    return check_dataset(str(path), search=False).reading


def boxes_of(reading):
    assert not reading.problems.errors
    return {
        (reading.root / item.file).resolve().name: [(name, *corners) for name, corners in item.boxes]
        for item in reading.items
    }


def drawn(pictures):
    return {picture.path.name: sorted(picture.boxes) for picture in pictures}


def csv_with(pictures, root, heading, cell):
    rows = [
        f"{name},{','.join(map(str, box))},{cell(index, row)}\n"
        for index, picture in enumerate(pictures)
        if (name := put(picture, root))
        for row, box in enumerate(picture.boxes)
    ]
    return write(root / "boxes.csv", f"image,class,xmin,ymin,xmax,ymax,{heading}\n" + "".join(rows))


@pytest.mark.parametrize(
    ("layout", "folder", "name"),
    [(layouts.labelimg_yolo, ".", "strip_001 - Copy.png"), (layouts.plain_csv, "images", "again.png")],
)
def test_an_unlabelled_copy_of_an_image_with_defects_is_not_clean(layout, folder, name, pictures, root):
    layout(root, pictures)
    content = read(root).content
    put(pictures[1], root / folder, name)
    reading = read(root)
    assert reading.content == content
    assert [problem.kind for problem in reading.problems] == ["unlabelled_image"]


def test_an_image_that_is_filed_under_both_of_its_classes_is_not_clean(pictures, root):
    for picture in pictures:
        for name in {box[0] for box in picture.boxes}:
            put(picture, root / name)
    write(root / "boxes.csv", layouts.csv_text([(picture.path.name, picture) for picture in pictures]))
    assert [bool(item.boxes) for item in read(root).items] == [True] * len(pictures)


def test_a_misspelt_heading_in_one_of_two_tables_does_not_make_its_images_clean(pictures, root):
    named = [(put(picture, root / "images"), picture) for picture in pictures]
    write(root / "monday.csv", layouts.csv_text(named[:10]))
    for right, wrong, message in (("ymax", "ymx", "boxes need the columns"), ("class", "klasse", "'class'")):
        write(root / "tuesday.csv", layouts.csv_text(named[10:]).replace(right, wrong))
        with pytest.raises(BadInput, match=rf"tuesday\.csv: .*{message}"):
            load(root)


def test_tables_about_other_things_are_passed_over(pictures, root):
    layouts.plain_csv(root, pictures)
    write(root / "sizes.csv", "image,class,width,height\nstrip_000.png,scratch,64,48\n")
    write(root / "cameras.csv", "name,x,y,width,height\ntop,0,0,64,48\n")
    write(root / "found.csv", "image,class,score,x,y,w,h\na.png,b,0.5,1,1,5,5\na.png,b,0.4,1,1,6,6\n")
    assert boxes_of(read(root)) == drawn(pictures)


def test_a_constant_confidence_is_no_prediction_beside_a_clean_row(pictures, root):
    pictures[0].boxes = []
    table = csv_with(pictures, root, "confidence", lambda *_: 1)
    write(table, f"{table.read_text()}strip_000.png,,,,,,\n")
    assert boxes_of(read(root)) == drawn(pictures)


@pytest.mark.parametrize(
    "coil",
    [
        lambda index, row: f"{'Aa'[index // 10]}{index % 5}",
        lambda index, row: f"A{index % 5}" if row == index % 2 else "",
    ],
    ids=["in either letter case", "only on an image's last row"],
)
def test_a_coil_in_a_table_stays_in_one_part(coil, pictures, root):
    csv_with(pictures, root, "coil", coil)
    data = load(root)
    found = {(int(s.path.stem[-3:]) % 5, s.group, part) for part in SPLITS for s in getattr(data, part)}
    assert len(found) == 5


def test_the_card_at_the_top_holds_for_a_label_file_below_it(pictures, root):
    layouts.plain_coco(root, pictures)
    write(root / "dataset.toml", "group = '(\\d)\\.png'")
    assert {sample.coil for sample in load(root / "annotations/all.json").test} <= set("0123456789")


def test_folders_by_date_may_have_the_same_frame_names(pictures, root):
    names = layouts.names_of(pictures)
    write(root / "classes.txt", "\n".join(names))
    for index, picture in enumerate(pictures):
        day = f"2024/0{1 + index % 3}/0{1 + index // 3}"
        put(picture, root / "images" / day, "0001.png")
        write(root / f"labels/{day}/0001.txt", layouts.yolo_text(picture, names))
    assert boxes_of(read(root)) == drawn(pictures)


def test_cvats_subsets_may_have_the_same_frame_names(pictures, root):
    images = "".join(
        f'<image name="{put(p, root / "images" / part, f"frame_{index}.png")}" subset="{part}">'
        + "".join('<box label="{}" xtl="{}" ytl="{}" xbr="{}" ybr="{}"/>'.format(*box) for box in p.boxes)
        + "</image>"
        for part, members in layouts.by_part(pictures)
        for index, p in enumerate(members)
    )
    write(root / "annotations.xml", f"<annotations>{images}</annotations>")
    assert boxes_of(read(root)) == drawn(pictures)


def test_the_format_that_labels_most_images_wins_whatever_their_names(pictures, root):
    for coil, picture in enumerate(pictures):
        put(picture, root / f"coil {coil}", "0001.png")
        write(root / f"coil {coil}/0001.xml", layouts.voc_text(picture, "0001.png"))
    named = [(f"coil {coil}/0001.png", pictures[coil]) for coil in range(3)]
    elsewhere = [(f"other_{index}.png", pictures[0]) for index in range(20)]
    write(root / "sample.csv", layouts.csv_text(named + elsewhere))
    assert read(root).format == "voc"


def test_a_rectangle_turned_in_cvat_is_the_same_in_its_coco_and_voc_exports(pictures, tmp_path):
    pictures[0].boxes = [("scratch", 20, 20, 40, 24)]
    layouts.cvat_coco(coco := tmp_path / "coco", pictures[:1])
    document = json.loads((file := coco / "annotations/instances_train.json").read_text())
    document["annotations"][0]["attributes"] = {"occluded": False, "rotation": 90.0}
    write(file, json.dumps(document))
    layouts.cvat_voc(voc := tmp_path / "voc", pictures[:1])
    turn = "<attributes><attribute><name>rotation</name><value>90.0</value></attribute></attributes></object>"
    write(file := voc / "Annotations/strip_000.xml", file.read_text().replace("</object>", turn))
    for folder in (coco, voc):
        assert read(folder).items[0].boxes == [("scratch", (28, 12, 32, 32))]


def test_yolo_keypoints_are_not_read_as_a_polygon(pictures, root):
    layouts.ultralytics(root, pictures)
    write(root / "data.yaml", (root / "data.yaml").read_text() + "kpt_shape: [2, 3]\n")
    for file in root.glob("labels/*/*.txt"):
        write(file, file.read_text().replace("\n", " 0.5 0.5 2 0.6 0.6 2\n"))
    with pytest.raises(BadInput, match="keypoints"):
        load(root)


def test_a_card_or_split_table_below_the_top_is_not_passed_over_in_silence(pictures, root):
    layouts.plain_coco(inner := root / "unpacked", pictures)
    write(inner / "dataset.toml", "mm_per_pixel = 1")
    write(inner / "split.csv", "image,split\n" + "".join(f"{p.path.name},{p.part}\n" for p in pictures))
    assert [problem.kind for problem in read(root).problems] == ["misplaced_file"] * 2
    assert read(inner).problems == []


def test_one_label_file_named_train_does_not_undo_the_folders_beside_clean_images(pictures, root):
    places = {picture.path.name: SPLITS[index % 3] for index, picture in enumerate(pictures)}
    for picture in pictures:
        put(picture, root / places[picture.path.name])
    labelled = [picture for picture in pictures[:-1] if picture.boxes]
    write(root / "train.csv", layouts.csv_text([(picture.path.name, picture) for picture in labelled]))
    data = load(root)
    assert {sample.path.name: part for part in SPLITS for sample in getattr(data, part)} == places
