"""An image is clean only on evidence, and whatever is not used is named."""

import json

import numpy as np
import PIL.Image
import pytest

from bench.core.errors import BadInput
from bench.datasets.checks.data_check import check_dataset
from tests.support import layouts
from tests.support.layouts import put, write
from tests.support.readings import boxes, clean, read, told
from tests.support.workbooks import write_workbook

FIRST = "strip_000.png"
PLACE = {"x": 25, "y": 25, "width": 25, "height": 50, "rotation": 0}
BOX = '<box label="scratch" xtl="1" ytl="1" xbr="9" ybr="9"/>'


def cvat_with(root, pictures, shapes):
    """The first picture has these shapes."""
    pictures[0].boxes = []
    layouts.cvat_xml(root, pictures)
    file = root / "annotations.xml"
    write(file, file.read_text().replace("</image>", f"{shapes}</image>", 1))
    return read(root)


def label_studio_with(root, pictures, results, **annotation):
    layouts.label_studio_json(root, pictures)
    tasks = json.loads((file := root / "project-1.json").read_text())
    size = {"id": "a", "original_width": 64, "original_height": 48}
    tasks[0]["annotations"] = (
        [] if results is None else [{"result": [size | r for r in results]} | annotation]
    )
    write(file, json.dumps(tasks))
    return read(root)


def labelme_with(root, pictures, **content):
    layouts.labelme(root, pictures)
    write(root / "json/strip_000.json", json.dumps({"shapes": []} | content))
    return read(root)


def is_unknown(reading):
    return FIRST not in [item.name for item in reading.items] and FIRST in told(reading)


@pytest.mark.parametrize(
    "shapes",
    [
        '<tag label="scratch"/>',
        '<tag label="NG"/>',
        '<tag label="inclusion"/>' + BOX,
        '<points label="scratch" points="5,5"/>',
        '<box label="scratch" xtl="70" ytl="1" xbr="90" ybr="9"/>',
        '<skeleton label="scratch"/>',
    ],
)
def test_a_tag_or_a_dropped_shape_makes_an_image_unknown(shapes, pictures, root):
    assert is_unknown(cvat_with(root, pictures, shapes))


@pytest.mark.parametrize(
    "shapes", ["", '<tag label="OK"/>', '<tag label="night"/>', BOX.replace("scratch", "night")]
)
def test_what_says_clean_or_is_ignored_leaves_it_clean(shapes, pictures, root):
    write(root / "dataset.toml", 'ignore = ["night"]')
    assert clean(cvat_with(root, pictures, shapes)) == [FIRST]


@pytest.mark.parametrize(
    ("results", "more"),
    [
        (None, {}),
        ([], {"was_cancelled": True}),
        ([], {"skipped": True}),
        ([{"type": "rating", "value": {"rating": 4}}], {}),
        ([{"type": "choices", "value": {"choices": ["scratch"]}}], {}),
        ([{"type": "taxonomy", "value": {"taxonomy": [["surface", "pit"]]}}], {}),
        ([{"type": "keypointlabels", "value": {"x": 5, "y": 5, "width": 1, "keypointlabels": ["pit"]}}], {}),
    ],
)
def test_label_studio_tasks_that_are_unknown(results, more, pictures, root):
    assert is_unknown(label_studio_with(root, pictures, results, **more))


def test_a_task_that_was_submitted_empty_is_clean_and_a_flag_is_not(pictures, root, tmp_path):
    assert clean(label_studio_with(root, pictures, [])) == [FIRST]
    assert is_unknown(labelme_with(tmp_path / "flagged", pictures, flags={"scratch": True, "ok": False}))


@pytest.mark.parametrize("layout", [layouts.label_studio_coco, layouts.label_studio_yolo])
def test_label_studios_other_exports_cannot_say_clean_but_the_card_can(layout, pictures, root):
    pictures[0].boxes = []
    layout(root, pictures)
    if (file := root / "result.json").exists():
        write(file, json.dumps(json.loads(file.read_text()) | {"info": {"contributor": "Label Studio"}}))
    assert clean(read(root)) == [] and FIRST in told(read(root), "unknown_image")
    write(root / "dataset.toml", 'unlabelled = "clean"')
    assert len(clean(read(root))) == 1


def test_a_box_outside_an_object_is_not_passed_over(pictures, root):
    layouts.labelimg_voc(root, pictures)
    write(file := root / "strip_000.xml", file.read_text().replace("object>", "defect>"))
    assert is_unknown(read(root)) and "must stand in an <object>" in told(read(root), "bad_label")


def test_a_file_without_any_box_was_never_begun(pictures, root):
    for picture in pictures[4::5]:
        picture.boxes = []
    layouts.cvat_coco(root, pictures)
    assert (len(read(root).items), clean(read(root))) == (12, [])


@pytest.mark.parametrize(
    ("file", "text", "even_if_said"),
    [
        ("stirp_000.txt", "0 0.5 0.5 0.2 0.2", True),
        ("strip_000.xml", "<annotation><object>", True),
        ("strip_000.json", '{"shapes": [{"label": "pit", "points": [[1, 1], [9, 9]]}]}', True),
        ("strip_000.npy", "", True),
        ("strip_000.txt.bak", "0 0.5 0.5 0.2 0.2", True),
        ("strip_000", "0 0.5 0.5 0.2 0.2", True),
        ("train_17.txt", "0 0.5 0.5 0.2 0.2", True),
        ("labels.db", "", False),
        ("tuesday.csv", "Bild;Fehler\nstrip_000.png;Kratzer", False),
        ("via.json", '{"strip_000.png123": {"regions": []}}', False),
    ],
)
def test_no_label_means_clean_only_when_every_label_is_accounted_for(
    file, text, even_if_said, pictures, root
):
    layouts.labelimg_yolo(root, pictures[1:])
    put(pictures[0], root)
    write(root / "README.txt", "Frames of line 2")
    assert clean(read(root)) == [FIRST]
    write(root / file, text)
    assert is_unknown(read(root)) and file in told(read(root), "unlabelled_image")
    write(root / "dataset.toml", 'unlabelled = "clean"')
    assert is_unknown(read(root)) == even_if_said


def test_one_of_two_tables_does_not_make_the_others_images_clean(pictures, root):
    named = [(put(picture, root), picture) for picture in pictures]
    write(root / "tuesday.csv", layouts.csv_text(named[10:]))
    reading = read(write(root / "monday.csv", layouts.csv_text(named[:10])))
    assert (len(reading.items), clean(reading)) == (10, [])


def test_an_unlabelled_image_in_the_folder_of_a_class_is_not_clean(pictures, root):
    named = [(put(picture, root / picture.boxes[0][0]), picture) for picture in pictures]
    write(root / "boxes.csv", layouts.csv_text(named[1:]))
    assert is_unknown(read(root))


@pytest.mark.parametrize(
    ("image", "label"),
    [
        ("q", "40718253-q"),
        ("40718253-q", "q"),
        ("coil 7 (1)", "a1b2c3ff-coil_7_1"),
        ("q", "0a1b2c3d__12345678-q"),
    ],
)
def test_label_studios_upload_names(image, label, pictures, root):
    layouts.labelimg_yolo(root, pictures)
    (root / FIRST).rename(root / f"{image}.png")
    (root / "strip_000.txt").rename(root / f"{label}.txt")
    assert boxes(read(root), f"{image}.png") == pictures[0].boxes


@pytest.mark.parametrize(
    "folder", ["runs/detect/predict2", "yolov5/runs/detect/exp", "out/predict", "out/mine"]
)
def test_a_detectors_output_is_no_data(folder, pictures, root):
    layouts.ultralytics(root, pictures)
    content = read(root).content
    write(root / "out/mine/args.yaml", "task: detect")
    write(root / folder / "labels/strip_004.txt", "0 0.5 0.5 0.2 0.2")
    PIL.Image.new("RGB", (64, 48), "blue").save(root / folder / "strip_004.jpg")
    assert read(root).content == content
    assert {problem.kind for problem in read(root).problems} == {"tool_output"}


@pytest.mark.parametrize("factor", [16, 4, 1 / 16])
def test_one_frame_with_other_bits_does_not_blacken_the_rest(factor, pictures, root):
    for index, picture in enumerate(pictures):
        deep = (1000 + 8.0 * layouts.noise(index)) * (1 if index else factor)
        deep[:9] = 65535 if index == 1 else deep[:9]
        PIL.Image.fromarray(deep.astype(np.uint16)).save(picture.path)
    layouts.labelimg_voc(root, pictures)
    reading = read(root)
    assert reading.window == (1000, 3040) and is_unknown(reading)
    assert "strip_001.png" in told(reading, "glare")


@pytest.mark.parametrize(
    ("shapes", "wanted"),
    [
        ('<polyline label="a" points="20,0;20,48"/>', (19.5, 0, 20.5, 48)),
        ('<polyline label="a" points="0,7;64,7"/>', (0, 6.5, 64, 7.5)),
        ('<ellipse label="a" cx="30" cy="20" rx="8" ry="8" rotation="45"/>', (22, 12, 38, 28)),
        ('<ellipse label="a" cx="30" cy="20" rx="8" ry="4" rotation="90"/>', (26, 12, 34, 28)),
        (
            '<polygon label="a" group_id="2" points="1,1;9,9;1,9"/>'
            '<polygon label="a" group_id="2" points="20,5;30,7"/>',
            (1, 1, 30, 9),
        ),
    ],
)
def test_cvats_lines_ellipses_and_groups(shapes, wanted, pictures, root):
    assert boxes(cvat_with(root, pictures, shapes), FIRST) == [("a", *wanted)]


def test_labelmes_parts_of_one_defect_are_one_box(pictures, root):
    shapes = [
        {"label": label, "group_id": group, "points": [[x, 5], [x + 9, 9]]}
        for label, group, x in (("a", 0, 1), ("a", 0, 20), ("b", 0, 30), ("a", None, 40), ("a", None, 50))
    ]
    found = [box[:2] + box[3:4] for box in boxes(labelme_with(root, pictures, shapes=shapes), FIRST)]
    assert found == [("a", 1, 29), ("a", 40, 49), ("a", 50, 59), ("b", 30, 39)]


@pytest.mark.parametrize(
    "results",
    [
        [{"type": "rectangle", "value": PLACE}, {"type": "labels", "value": PLACE | {"labels": ["a"]}}],
        [{"type": "rectangle", "value": PLACE}, {"type": "choices", "value": PLACE | {"choices": ["a"]}}],
        [
            {"type": "rectanglelabels", "value": PLACE | {"rectanglelabels": ["a"]}},
            {"type": "choices", "value": PLACE | {"choices": ["scratch"]}},
        ],
        [
            {
                "type": "ellipselabels",
                "value": {"x": 37.5, "y": 50, "radiusX": 12.5, "radiusY": 25, "ellipselabels": ["a"]},
            }
        ],
    ],
)
def test_label_studios_regions(results, pictures, root):
    assert boxes(label_studio_with(root, pictures, results), FIRST) == [("a", 16, 12, 32, 36)]


@pytest.mark.parametrize("encoding", ["GBK", "Shift_JIS", "Big5", "UTF-16"])
def test_xml_is_read_in_its_declared_encoding(encoding, pictures, root):
    pictures[0].boxes = [("黑点", 1, 1, 9, 9) if encoding == "GBK" else ("傷", 1, 1, 9, 9)]
    layouts.labelimg_voc(root, pictures)
    text = f'<?xml version="1.0" encoding="{encoding}"?>\n' + layouts.voc_text(pictures[0], FIRST)
    (root / "strip_000.xml").write_bytes(text.encode(encoding))
    assert boxes(read(root), FIRST) == pictures[0].boxes


def test_one_picture_that_was_saved_twice_takes_its_label(pictures, root):
    layouts.plain_csv(root, pictures)
    (root / "again").mkdir()
    PIL.Image.open(pictures[0].path).save(root / "again" / FIRST, compress_level=0)
    assert (boxes(read(root), FIRST), read(root).problems.errors) == (pictures[0].boxes, [])


def test_a_workbook_of_boxes_and_its_unused_column(pictures, root, tmp_path):
    rows = [
        [name, *box, f"A{index % 5}", "night"]
        for index, p in enumerate(pictures)
        if (name := put(p, root))
        for box in p.boxes
    ]
    header = ["File", "Label", "x1", "y1", "x2", "y2", "Coil No.", "Shift"]
    write_workbook(root / "labels.xlsx", {"Boxes": [header, *rows]})
    layouts.plain_coco(tmp_path / "plain", pictures)
    reading = read(root)
    assert reading.content == read(tmp_path / "plain").content
    assert len({item.group for item in reading.items}) == 5
    assert told(reading) == f"{root / 'labels.xlsx'}: the column 'Shift' is not used."


@pytest.mark.parametrize("separator", ";,\t")
def test_thousands_marks_in_a_table_of_boxes_are_refused(separator, pictures, root):
    rows = "".join(f"{put(p, root)},pit,1.651,1.021,1.763,1.085\n" for p in pictures)
    write(root / "boxes.csv", f"image,class,xmin,ymin,xmax,ymax\n{rows}".replace(",", separator))
    with pytest.raises(BadInput, match="thousands"):
        read(root)


@pytest.mark.parametrize("layout", [layouts.labelimg_yolo, layouts.plain_coco])
def test_the_check_names_what_it_used_and_what_it_did_not(layout, pictures, root):
    layout(root, pictures)
    unused = (
        "dataset.toml.txt",
        "old/split.xlsx",
        "more.parquet",
        "labels.zip",
        "camera.json",
        "dataset.tml",
    )
    for file in unused:
        write(root / file, "{}")
    write(
        root / "dataset.toml", 'window = [0, 9]\nignore = ["watre"]\n[classes]\npit = ["Loch"]\nscratch = []'
    )
    summary = check_dataset(str(root), search=False).as_json()
    messages = [problem["message"] for problem in summary["problems"]]
    for name in (*unused, "`window`", "'watre'", "`pit`"):
        assert sum(name in message for message in messages) == 1, name
    assert len(messages) == 9
    assert summary["used"]["card"] == ["dataset.toml"]
    assert summary["used"]["labels"][0] in ("strip_000.txt", "annotations/all.json")


@pytest.mark.parametrize("line", ['ignore = ["water"]', "group = 'A(.)'", "mm_per_pixel = [1, 2]"])
def test_a_key_below_classes_is_refused(line, pictures, root):
    layouts.plain_coco(root, pictures)
    write(root / "dataset.toml", f'[classes]\nsplit = ["scratch"]\n{line}')
    with pytest.raises(BadInput, match=f"`{line.split()[0]}` stands below"):
        read(root)


def test_an_upload_with_a_prefix_of_numerals_is_known_by_its_neighbours(pictures, root):
    layouts.label_studio_yolo(root, pictures[1:])
    (root / "notes.json").unlink()
    put(pictures[0], root / "images")
    write(root / "labels/40718253-strip_000.txt", "")
    assert is_unknown(read(root))


@pytest.mark.parametrize(
    ("marked", "starts", "wanted"),
    [
        ([0, 2, 9], [0], 12),
        ([0, 2, 4], [0], 2),
        ([0, 2, 4, 10, 14], [0, 5, 10], 5),
    ],
)
def test_cvat_frames_that_nobody_may_have_reached(marked, starts, wanted, pictures, root):
    jobs = "".join(f"<segment><start>{start}</start></segment>" for start in starts)
    frames = "".join(
        f'<image id="{index}" name="{put(picture, root)}">{BOX * (index in marked)}</image>'
        for index, picture in enumerate(pictures)
    )
    meta = f"<meta><task><id>7</id><segments>{jobs}</segments></task></meta>"
    write(root / "annotations.xml", f"<annotations>{meta}{frames}</annotations>")
    assert len(clean(read(root))) == wanted
    write(root / "dataset.toml", 'unlabelled = "clean"')
    assert len(clean(read(root))) == 15 - len(marked)


def test_a_box_in_a_draft_alone_makes_a_task_unknown(pictures, root):
    label_studio_with(root, pictures, [])
    tasks = json.loads((file := root / "project-1.json").read_text())
    tasks[0]["drafts"] = tasks[1]["annotations"]
    write(file, json.dumps(tasks))
    assert is_unknown(read(root))


def test_files_that_hold_no_label_leave_a_background_image_clean(pictures, root):
    layouts.labelimg_yolo(root, pictures[1:])
    put(pictures[0], root)
    for file in ("labels.cache", "dataset-metadata.json", "split_data.py", "best.pt", "deleted_image.txt"):
        write(root / file, "")
    assert clean(read(root)) == [FIRST]


def test_a_sheet_that_is_not_read_may_hold_a_label(pictures, root):
    first, *rows = [[put(picture, root), *picture.boxes[0]] for picture in pictures]
    sheets = {"Monday": [["image", "class", "x1", "y1", "x2", "y2"], *rows], "Tuesday": [first]}
    write_workbook(root / "labels.xlsx", sheets)
    assert is_unknown(read(root))


def table_with(root, pictures, header, first, others):
    rows = (f"{put(picture, root)},{others if index else first}" for index, picture in enumerate(pictures))
    write(root / "boxes.csv", "\n".join([f"image,{header}", *rows]))
    return read(root)


@pytest.mark.parametrize("row", ["NaN,NaN,NaN,NaN,NaN", "-,-,-,-,-", "ok,0,0,0,0"])
def test_how_a_table_says_that_there_is_no_box(row, pictures, root):
    reading = table_with(root, pictures, "class,x1,y1,x2,y2", row, "pit,1,1,9,9")
    assert (clean(reading), told(reading)) == ([FIRST], "")


@pytest.mark.parametrize(("first", "wanted"), [("1.0,dent", ("dent", "pit")), ("0.0,Anna", ("0",))])
def test_a_name_wins_over_the_class_number_that_it_stands_for(first, wanted, pictures, root):
    reading = table_with(root, pictures, "class,name,x1,y1,x2,y2", f"{first},1,1,9,9", "0.0,pit,1,1,9,9")
    assert reading.classes == wanted
    assert ("'name' is not used" in told(reading)) == (wanted == ("0",))


def test_a_thousands_mark_among_decimal_points_is_refused(pictures, root):
    with pytest.raises(BadInput, match=r"line 2: .* thousands"):
        table_with(root, pictures, "class,x1,y1,x2,y2", "pit,1.651,4,1.763,9", "pit,1.5,1,9.5,9")


@pytest.mark.parametrize(("file", "wanted"), [("ok_frames.xml", [FIRST]), ("tuesday.xml", [])])
def test_a_cvat_task_without_a_box_is_clean_only_by_its_name(file, wanted, pictures, root):
    layouts.cvat_xml(root, pictures[1:])
    write(root / file, f'<annotations><image name="{put(pictures[0], root)}"/></annotations>')
    assert clean(read(root)) == wanted
