"""Predictions as other tools save them."""

import json

import numpy as np
import PIL.Image
import pytest

from tests.support.coco_files import bench, bench_json, refusal, write_json
from tests.support.layouts import write

# Not in alphabetical order, and `weld` has no box.
NAMES = ["scale", "weld", "dent", "pit"]
WIDTH, HEIGHT = 96, 64


def write_set(folder, name=lambda part, n: f"{part}{n}"):
    """Returns the boxes of each part, as (stem, class number, xyxy)."""
    rng, boxes = np.random.default_rng(0), {}
    write(folder / "data.yaml", f"train: images/train\nval: images/val\ntest: images/test\nnames: {NAMES}")
    for part, count in ("train", 6), ("val", 9), ("test", 12):
        boxes[part] = []
        for n in range(count):
            x, y, width, height = map(int, (*rng.integers(0, (76, 44)), *rng.integers(8, 20, 2)))
            boxes[part].append(box := (name(part, n), (0, 2, 3)[n % 3], (x, y, x + width, y + height)))
            write(folder / f"labels/{part}/{box[0]}.txt", yolo_line(*box[1:]))
            (image := folder / f"images/{part}/{box[0]}.png").parent.mkdir(parents=True, exist_ok=True)
            PIL.Image.fromarray(rng.integers(255, size=(HEIGHT, WIDTH), dtype=np.uint8)).save(image)
    return boxes


def yolo_line(number, box):
    x1, y1, x2, y2 = np.array(box) / [WIDTH, HEIGHT, WIDTH, HEIGHT]
    return f"{number} {(x1 + x2) / 2:g} {(y1 + y2) / 2:g} {x2 - x1:g} {y2 - y1:g}"


def save_json(boxes, first=1, scale=1):
    return [
        {
            "image_id": int(stem) if stem.isnumeric() else stem,
            "file_name": f"{stem}.png",
            "category_id": number + first,
            "bbox": [scale * value for value in (x1, y1, x2 - x1, y2 - y1)],
            "score": 0.9,
        }
        for stem, number, (x1, y1, x2, y2) in boxes
    ]


def save_txt(folder, boxes, end=" 0.9"):
    for stem, number, box in boxes:
        write(folder / f"{stem}.txt", yolo_line(number, box) + end + "\n")
    return folder


@pytest.fixture(autouse=True)
def _here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def boxes(tmp_path):
    return write_set(tmp_path / "set")


@pytest.fixture
def file(tmp_path):
    return tmp_path / "found.json"


def map50(predictions, *options):
    return bench_json("score", predictions, "--data", "set", *options)["map50"]


@pytest.mark.parametrize("first", [1, 0])
def test_category_ids_go_by_the_data_yaml(boxes, file, first):
    assert map50(write_json(file, save_json(boxes["test"], first))) == 1


def test_what_ultralytics_itself_saves(boxes, tmp_path):
    pytest.importorskip("bench.adapters.ultralytics.framework")
    import torch
    from ultralytics.engine.results import Results

    for stem, number, box in boxes["test"]:
        image, found = np.zeros((HEIGHT, WIDTH, 3), np.uint8), torch.tensor([[*box, 0.8, number]])
        result = Results(image, f"{stem}.png", dict(enumerate(NAMES)), found)
        result.save_txt(tmp_path / f"run/labels/{stem}.txt", save_conf=True)
        result.save_txt(tmp_path / f"plain/{stem}.txt")
        write(tmp_path / f"csv/{stem}.csv", result.to_csv())
        write(tmp_path / f"json/{stem}.json", result.to_json())
    assert [map50(folder) for folder in ("run", "run/labels", "csv", "json")] == [1] * 4
    assert "save_conf=True" in refusal("score", "plain", "--data", "set")


def test_a_name_column_wins_over_a_numeric_class(boxes, tmp_path):
    rows = [
        f"{n},{','.join(map(str, box))},0.9,7.0,{NAMES[c]},{s}.png"
        for n, (s, c, box) in enumerate(boxes["test"])
    ]
    write(tmp_path / "found.csv", "\n".join([",xmin,ymin,xmax,ymax,confidence,class,name,image", *rows]))
    assert map50("found.csv") == 1


def test_a_numeric_class_alone_goes_by_the_data_yaml(boxes, tmp_path):
    rows = [f"{stem},{number},0.9,{','.join(map(str, box))}" for stem, number, box in boxes["test"]]
    write(tmp_path / "found.csv", "\n".join(["image,class,score,x1,y1,x2,y2", *rows]))
    assert map50("found.csv") == 1


def test_masks_and_tracks_count_as_their_boxes(boxes, tmp_path):
    assert map50(save_txt(tmp_path / "tracks", boxes["test"], " 0.9 12")) == 1
    for stem, number, (x1, y1, x2, y2) in boxes["test"]:
        points = np.array([(x1, y1), (x2, y1), (x1, y2)]) / (WIDTH, HEIGHT)
        write(tmp_path / f"masks/{stem}.txt", f"{number} {' '.join(map(str, points.flat))} 0.7")
    assert map50("masks") == 1


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("0 20 20 8 8 0.9", "not in pixels"),
        ("0 .5 .5 .1 .1 12", "from 0 to 1"),
        ("0.5 .5 .5 .1 .1 .9", "whole number"),
        ("pit .5 .5 .1 .1 .9", "only the numbers"),
        ("0 .5 .5", "3 values"),
        ("0 .5 nan .1 .1 .9", "not a finite"),
        ("9 .5 .5 .1 .1 .9", "data.yaml has no class with the id 9"),
    ],
)
def test_a_bad_line_is_named(boxes, tmp_path, line, message):
    write(save_txt(tmp_path / "found", boxes["test"]) / "test3.txt", f"0 .5 .5 .1 .1 .9\n\n{line}")
    said = refusal("score", "found", "--data", "set")
    assert "test3.txt, line 3" in said and message in said


def test_the_score_before_the_box_is_refused(boxes, tmp_path):
    for stem, number, box in boxes["test"]:
        write(tmp_path / f"found/{stem}.txt", yolo_line(f"{number} 0.9", box))
    assert "after the score" in refusal("score", "found", "--data", "set")


def test_a_run_that_found_nothing_scores_zero_but_any_other_folder_is_refused(boxes, tmp_path):
    (tmp_path / "run/labels").mkdir(parents=True)
    assert map50("run") == 0
    assert "save_txt=True" in refusal("score", "set/images", "--data", "set")


def test_a_class_without_labels_is_left_out_and_named(boxes, file):
    result = bench(
        "score", write_json(file, save_json([*boxes["test"], ("test0", 1, (0, 0, 9, 9))])), "--data", "set"
    )
    assert result.exit_code == 0 and "1 predictions of 'weld' are not scored" in result.stderr


def test_the_cards_spellings_apply(boxes, file, tmp_path):
    write(tmp_path / "set/dataset.toml", 'ignore = ["dent"]\n[classes]\noxide = ["scale"]')
    scores = bench_json("score", write_json(file, save_json(boxes["test"])), "--data", "set")
    assert scores["ap50"] == {"oxide": 1, "pit": 1}


def test_another_order_is_refused_until_ids_names_it(boxes, tmp_path):
    ordered = sorted(NAMES)
    save_txt(tmp_path / "found", [(stem, ordered.index(NAMES[c]), box) for stem, c, box in boxes["test"]])
    assert "0 as 'dent', 1 as 'pit', 2 as 'scale'" in refusal("score", "found", "--data", "set")
    write(tmp_path / "classes.txt", "\n".join(ordered))
    assert map50("found", "--ids", "classes.txt") == 1


def test_the_validation_split_is_refused_with_the_cure(boxes, file):
    assert "split=test" in refusal("score", write_json(file, save_json(boxes["val"])), "--data", "set")


def test_file_names_that_repeat_in_each_part(tmp_path, file):
    boxes = write_set(tmp_path / "set", lambda part, n: f"{n:04}")
    rows = save_json(boxes["test"])
    assert map50(write_json(file, rows)) == 1
    # Older versions of Ultralytics write the id alone.
    assert map50(write_json(file, [row | {"file_name": None} for row in rows])) == 1
    for wrong in boxes["val"], boxes["val"] + boxes["test"]:
        assert "same file names" in refusal("score", write_json(file, save_json(wrong)), "--data", "set")


def test_flattened_names_of_images_in_subfolders(tmp_path):
    boxes = write_set(tmp_path / "set", lambda part, n: f"{part}_coil{n % 2}/{n // 2}")
    assert (
        map50(
            save_txt(tmp_path / "found", [(stem.replace("/", "_"), *rest) for stem, *rest in boxes["test"]])
        )
        == 1
    )


def test_a_resized_export_is_scaled_back_if_it_kept_its_shape(boxes, file, tmp_path):
    write_json(
        file,
        [row | {"file_name": None, "image_id": n} for n, row in enumerate(save_json(boxes["test"], scale=3))],
    )

    def export(width, height):
        images = [
            {"id": n, "file_name": f"{stem}_png.rf.{n:032x}.jpg", "width": width, "height": height}
            for n, (stem, *_) in enumerate(boxes["test"])
        ]
        categories = [{"id": n, "name": name} for n, name in enumerate(NAMES, 1)]
        return write_json(tmp_path / "export.json", {"images": images, "categories": categories})

    assert map50(file, "--ids", export(3 * WIDTH, 3 * HEIGHT)) == 1
    assert "288x288 in export.json" in refusal("score", file, "--data", "set", "--ids", export(288, 288))


def test_the_recorded_command_holds_no_absolute_path(boxes, file, tmp_path, monkeypatch):
    (tmp_path / "work").mkdir()
    monkeypatch.chdir(tmp_path / "work")
    write_json(file, save_json(boxes["test"]))
    write(tmp_path / "work/lists/classes.txt", "\n".join(NAMES))
    ids = tmp_path / "work/lists/classes.txt"
    bench_json("score", file, "--data", tmp_path / "set", "--ids", ids, "--record", "mine")
    (path,) = (tmp_path / "work/results").rglob("record.json")
    command = json.loads(path.read_text())["command"]
    assert command.startswith("bench score .../found.json --data=.../set --ids=./lists/classes.txt ")
