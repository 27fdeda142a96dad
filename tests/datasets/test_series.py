import pytest

from bench.core.detection import SPLITS
from bench.datasets.checks.data_check import check_dataset
from bench.datasets.loading import load_named_or_path
from bench.datasets.splits.series import numbered_series
from tests.support import layouts
from tests.support.layouts import make_pictures, write

CLASSES = ("pit", "dent", "roll_mark", "scale", "scratch", "wave")


def series(pattern, class_of=lambda coil, frame: CLASSES[frame % 2]):
    places = [(coil, frame) for coil in range(6) for frame in range(4)]
    files = [
        pattern.format(c=coil, f=frame, n=4 * coil + frame, name=class_of(coil, frame), letter="uvwxyz"[coil])
        for coil, frame in places
    ]
    return numbered_series(files, [{class_of(*place)} for place in places])


@pytest.mark.parametrize(
    "pattern",
    [
        "A1{c}_{f:03}.png",
        "A1{c}-frame{f}.png",
        "471{c}_{n}.jpg",
        "coil {c} ({f}).png",
        "{f:03}_A1{c}.png",
        "A1{c}_00{f}_{n}.png",
        "A1{c}_cam{f}_{n}.png",
        "{name}_A1{c}_{n}.png",
        "line2_471{c}_{f}.png",
        "north{letter}{f}.png",
        "A1{c}_{f}_png.rf.0{n}f.jpg",
        "images/coil{c}/{f:04}.png",
        "A1{c}_00{f}_x{n}_y0.png",
        "471{c}_00{f}_1204{n}.png",
    ],
)
def test_series_are_found(pattern):
    found = series(pattern)
    assert len(set(found)) == 6
    assert found == [found[4 * coil] for coil in range(6) for _ in range(4)]


@pytest.mark.parametrize(
    "pattern", ["p{n}.png", "IMG_{n:04}.jpg", "{n}.png", "{name}_{n}.png", "{n}e{c}f.png"]
)
def test_plain_numbers_are_no_series(pattern):
    assert series(pattern) is None


@pytest.mark.parametrize(
    "pattern", ["{name}_{f}.jpg", "{letter}{letter}_{f}.jpg", "{c}/{n}.jpg", "{name}{f}.jpg"]
)
def test_classes_are_no_series_however_they_are_spelt(pattern):
    assert series(pattern, lambda coil, _: CLASSES[coil]) is None


def test_a_series_stays_in_one_part_and_the_check_says_so(root, tmp_path):
    pictures = make_pictures(tmp_path / "pictures", 24)
    for index, picture in enumerate(pictures):
        picture.path = picture.path.rename(picture.path.with_name(f"A{index // 3}_{index:03}.png"))
    layouts.labelimg_voc(root, pictures)
    data = load_named_or_path(str(root))
    assert sum(len({sample.name[:2] for sample in getattr(data, part)}) for part in SPLITS) == 8
    (problem,) = check_dataset(str(root)).reading.problems
    assert "8 numbered series" in problem.message
    write(root / "dataset.toml", 'group = ""')
    assert check_dataset(str(root)).as_json()["groups"] == 24


@pytest.mark.parametrize("again", ["0a1b2c3d-{}.png", "{} (1).png", "{} - Copy.png"])
def test_an_image_that_was_uploaded_twice_is_one_group_even_if_it_was_edited(again, pictures, root):
    pictures[1].path = pictures[1].path.rename(
        pictures[1].path.with_name(again.format(pictures[0].path.stem))
    )
    layouts.labelimg_voc(root, pictures)
    assert check_dataset(str(root)).as_json()["groups"] == 14


def test_an_upload_prefix_of_numerals_does_not_take_a_frame_from_its_series():
    files = [f"{'0a1b2c' if n else '407182'}{n:02}-A{n // 4}_{n:03}.png" for n in range(24)]
    assert numbered_series(files, [{"pit"}] * 24)[:4] == ["a0"] * 4


def test_a_clean_image_without_a_row_takes_the_coil_of_its_series(pictures, root):
    rows = []
    for index, picture in enumerate(pictures):
        name = f"A{index // 3}_{index:03}.png" if index < 14 else "stray.png"
        picture.path = picture.path.rename(picture.path.with_name(name))
        layouts.put(picture, root)
        rows += [f"{name},pit,1,1,9,9,471{index // 3}"] * (index % 3 < 2)
    write(root / "boxes.csv", "\n".join(["image,class,x1,y1,x2,y2,Coil ref", *rows]))
    summary = check_dataset(str(root)).as_json()
    assert (summary["groups"], summary["clean_images"]) == (6, 5)
    (message,) = (problem["message"] for problem in summary["problems"] if problem["kind"] == "no_group")
    assert "stray.png" in message


@pytest.mark.parametrize("spellings", [("A {}", "a-{}", "A{}"), ("471{}", "471{}.0", "471{}")])
def test_a_coil_is_one_however_it_was_typed(spellings, pictures, root):
    rows = (
        f"{layouts.put(picture, root)},pit,1,1,9,9,{spellings[index % 3].format(index // 3)}"
        for index, picture in enumerate(pictures)
    )
    write(root / "boxes.csv", "\n".join(["image,class,x1,y1,x2,y2,coil", *rows]))
    assert check_dataset(str(root)).as_json()["groups"] == 5
