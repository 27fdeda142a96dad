import json

import numpy as np
import PIL.Image
import pytest
import yaml

from bench.core.detection import SPLITS, Sample
from bench.datasets.loading import load_named_or_path
from tests.support.coco_files import bench, bench_json, refusal, write_json
from tests.support.layouts import write

FORMATS = pytest.mark.parametrize("kind", ["coco", "yolo"])
CLASSES = ("pit", "no", "辊印")


@pytest.fixture(autouse=True)
def _here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def write_set(folder, name="c{coil}_{frame}.tif", card="", deep=False):
    """Ten coils of three frames, of which the last is clean."""
    rng, rows = np.random.default_rng(0), ["image,class,xmin,ymin,xmax,ymax"]
    for coil in range(10):
        for frame in 4, 5, 7:
            file = name.format(coil=coil, frame=frame)
            (folder / file).parent.mkdir(parents=True, exist_ok=True)
            pixels = rng.integers(4096 if deep else 256, size=(48, 80), dtype=np.uint16 if deep else np.uint8)
            PIL.Image.fromarray(pixels).save(folder / file)
            for label in CLASSES if frame < 7 else ():
                x, y = rng.integers(0, (60, 30))
                rows.append(f"{file},{label},{x}.25,{y},{x + 12},{y + 9}.5")
            rows += [f"{file},,,,,"] * (frame == 7)
    write(folder / "labels.csv", "\n".join(rows))
    write(folder / "dataset.toml", card)


def export(kind, source="set", out="out", *options):
    result = bench("data", "export", source, "--format", kind, "--out", out, *options)
    assert result.exit_code == 0, result.output


def contents(data):
    return {
        one.read().tobytes(): (part, one.group, one.coil, one.frame, one.boxes.tolist(), one.labels.tolist())
        for part in SPLITS
        for one in getattr(data, part)
    }


def perfect_coco(out, parts=("test",)):
    files = (out / f"annotations/instances_{part}.json" for part in parts)
    return [box | {"score": 0.9} for file in files for box in json.loads(file.read_text())["annotations"]]


def perfect_yolo(out, found):
    for file in (out / "labels/test").iterdir():
        write(found / file.name, file.read_text().replace("\n", " 0.9\n"))
    return found


@FORMATS
@pytest.mark.parametrize(
    ("name", "card", "deep"),
    [
        (
            "c{coil}_{frame}.tif",
            "group = '(?P<coil>c\\d+)_(?P<frame>\\d+)'\nmm_per_pixel = [0.5, 0.25]",
            True,
        ),
        ("c{coil}/{frame:03}.bmp", "group = '(?P<coil>c\\d+)/(?P<frame>\\d+)'", False),
        ("c{coil}/{frame:03}.png", "", False),
    ],
)
def test_an_export_reads_back_the_same_and_its_predictions_score(tmp_path, kind, name, card, deep):
    write_set(tmp_path / "set", name, card, deep)
    export(kind)
    original, again = load_named_or_path("set"), load_named_or_path("out")
    assert contents(again) == contents(original)
    assert (again.classes, again.mm_per_pixel) == (original.classes, original.mm_per_pixel)
    assert bench_json("data", "check", "out")["clean_images"] == 10
    if kind == "coco":
        found = write_json(tmp_path / "found.json", perfect_coco(tmp_path / "out", ("val", "test")))
    else:
        found = perfect_yolo(tmp_path / "out", tmp_path / "found")
        assert bench_json("score", found, "--data", "set")["map"] == 1
    scores = bench_json("score", found, "--data", "set", "--ids", "out")
    assert (scores["map"], "threshold" in scores) == (1, kind == "coco")


def test_class_numbers_and_upright_pixels(tmp_path):
    rng, turned = np.random.default_rng(0), PIL.Image.Exif()
    turned[0x0112] = 6
    for n in range(9):
        write(tmp_path / f"set/{SPLITS[n % 3]}/{n}.txt", "0 .25 .5 .25 .25\n2 .75 .5 .25 .25")
        pixels = rng.integers(256, size=(32, 48, 3), dtype=np.uint8)
        PIL.Image.fromarray(pixels).save(tmp_path / f"set/{SPLITS[n % 3]}/{n}.jpg", exif=turned)
    write(tmp_path / "set/data.yaml", "names: [scale, weld, dent]")
    export("yolo")
    assert yaml.safe_load((tmp_path / "out/data.yaml").read_text())["names"] == {
        0: "scale",
        1: "weld",
        2: "dent",
    }
    with PIL.Image.open(tmp_path / "out/images/test/2.png") as image:
        assert not image.getexif() and image.size == (32, 48)
        assert np.array_equal(image, load_named_or_path("set").test[0].read())
    assert (
        bench_json("score", perfect_yolo(tmp_path / "out", tmp_path / "found"), "--data", "set")["map"] == 1
    )


def test_coco_ids_of_another_part_are_refused(tmp_path):
    write_set(tmp_path / "set")
    export("coco")
    found = write_json(tmp_path / "found.json", perfect_coco(tmp_path / "out", ["val"]))
    assert "validation images" in refusal("score", found, "--data", "set", "--ids", "out")


def test_the_simulator(tmp_path):
    export("coco", "strip_sim", "out", "--profile", "smoke")
    found = write_json(tmp_path / "found.json", perfect_coco(tmp_path / "out"))
    scores = bench_json("score", found, "--data", "strip_sim", "--profile", "smoke", "--ids", "out")
    assert (scores["map50"], scores["simulated"]) == (1, True)
    assert (tmp_path / "out/images/test/test_00_00.png").is_file()
    assert "Simulated" in (tmp_path / "out/dataset.toml").read_text()


def test_only_an_untouched_export_is_replaced(tmp_path):
    write_set(tmp_path / "set")
    write(tmp_path / "mine/notes.md", "mine")
    write(tmp_path / "other/data.yaml", "names: [pit]")
    (tmp_path / "link").symlink_to(tmp_path / "set")
    (tmp_path / "out").mkdir()
    export("yolo")
    export("coco")
    assert not (tmp_path / "out/labels").exists()
    write(tmp_path / "out/split.csv", "edited")
    before = {path: path.is_file() and path.read_bytes() for path in tmp_path.rglob("*")}
    for out, cause in {
        "out": "split.csv was added or changed",
        "mine": "not an earlier export",
        "mine/notes.md": "is a file",
        "set": "inside the data set",
        "link/new": "inside the data set",
        "other/new": "inside the data set",
        ".": "working folder",
    }.items():
        assert cause in refusal("data", "export", "set", "--format", "coco", "--out", out)
    assert {path: path.is_file() and path.read_bytes() for path in tmp_path.rglob("*")} == before


def test_a_failure_leaves_the_earlier_export(tmp_path, monkeypatch):
    write_set(tmp_path / "set")
    export("yolo", out="exports/out")
    before = sorted((tmp_path / "exports").rglob("*"))

    def full(_):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(Sample, "read", full)
    assert "No space" in refusal("data", "export", "set", "--format", "coco", "--out", "exports/out")
    assert sorted((tmp_path / "exports").rglob("*")) == before
