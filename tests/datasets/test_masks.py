"""Masks are labels: each connected defect becomes a box."""

import cv2
import numpy as np
import PIL.Image
import pytest
import scipy.ndimage

from bench.core.errors import BadInput
from bench.datasets.checks.data_check import check_dataset
from bench.datasets.reading.masks.regions import region_boxes
from bench.datasets.reading.masks.run_lengths import coco_boxes
from tests.support import layouts, masks
from tests.support.layouts import put, write
from tests.support.masks import painted, save
from tests.support.readings import boxes, clean, read, told


def binary_set(root, pictures, image="images/{}.png", mask="masks/{}.png", paint=lambda values: values > 0):
    for p in pictures:
        (path := root / image.format(p.path.stem)).parent.mkdir(parents=True, exist_ok=True)
        PIL.Image.open(p.path).save(path)
        save(root / mask.format(p.path.stem), paint(painted(p)))


def corners(reading):
    return [sorted(box for _, box in item.boxes) for item in reading.items]


def drawn(pictures):
    return [sorted(box[1:] for box in picture.boxes) for picture in pictures]


@pytest.mark.parametrize("layout", masks.MASK_LAYOUTS)
def test_boxes_masks_and_run_lengths_give_one_content_hash(layout, pictures, root, tmp_path):
    pictures[0].boxes = []
    pictures[2].boxes.append(("scratch", 0, 47, 1, 48))
    layouts.plain_coco(tmp_path / "boxes", pictures)
    layout(root, pictures)
    reading = read(root)
    assert corners(reading) == drawn(pictures)
    assert reading.content == read(tmp_path / "boxes").content
    assert {problem.kind for problem in reading.problems} <= {"assumed_clean", "void_band"}


@pytest.mark.parametrize(
    ("image", "mask"),
    [
        ("{}.jpg", "{}.png"),
        ("{}.bmp", "{}.png"),
        ("{}.png", "{}_mask.png"),
        ("{}.png", "{}-GT.BMP"),
        ("{}.png", "mask_{}.png"),
        ("{}_img.png", "{}_mask.png"),
        ("{}.jpg", "Label/{}.jpg.png"),
        ("img_dir/{}.png", "ann_dir/{}.png"),
        ("crack_segmentation/images/{}.png", "crack_segmentation/masks/{}.jpg"),
    ],
)
def test_where_a_binary_mask_may_lie(image, mask, pictures, root):
    binary_set(root, pictures, image, mask)
    reading = read(root)
    assert (reading.classes, corners(reading), told(reading)) == (("defect",), drawn(pictures), "")


@pytest.mark.parametrize(
    "paint",
    [
        lambda values: np.minimum(values, 1),
        lambda values: (values > 0).astype(np.uint16) * 65535,
        lambda values: np.uint8([[0, 0, 0], [255, 0, 0]])[np.minimum(values, 1)],
        lambda values: np.uint8([[9, 9, 9, 0], [255, 255, 255, 128]])[np.minimum(values, 1)],
        lambda values: np.uint8([[0, 0, 0, 0], [0, 0, 0, 255]])[np.minimum(values, 1)],
        lambda values: cv2.GaussianBlur(
            (values > 0).astype(np.uint8) * 255, (3, 3), 0, None, 0, cv2.BORDER_REPLICATE
        ),
        lambda values: np.where(values, 255, cv2.dilate(np.minimum(values, 1), np.ones((5, 5))) * 60),
    ],
    ids=["ones", "16 bits", "red", "translucent", "black on nothing", "blurred", "with a halo"],
)
def test_how_a_binary_mask_may_be_painted(paint, pictures, root):
    binary_set(root, pictures, paint=paint)
    write(root / "dataset.toml", "[classes]\npit = []")
    reading = read(root)
    assert (reading.classes, corners(reading), told(reading)) == (("pit",), drawn(pictures), "")


def test_a_soft_mask_keeps_a_faint_defect_and_names_a_speck(pictures, root):
    def paint(values):
        soft = cv2.GaussianBlur((values > 0).astype(np.uint8) * 255, (3, 3), 0)
        soft[30:36, 2:8], soft[44, 20] = 100, 255
        return soft

    binary_set(root, pictures[:1], paint=paint)
    reading = read(root)
    assert corners(reading) == [[(0, 3, 30, 21), (2, 30, 8, 36)]]
    assert "strip_000.png: specks" in told(reading, "mask_speck")


def test_the_folder_gives_the_class_and_an_empty_mask_in_it_is_unknown(pictures, root):
    for index, p in enumerate(pictures):
        folder = "MT_Free" if index > 11 else f"MT_{p.boxes[0][0]}"
        p.boxes = p.boxes[: 0 < index <= 11]
        binary_set(root / folder / "Imgs", [p], "{}.jpg", "{}.png")
    reading = read(root)
    assert reading.classes == tuple(f"MT_{name}" for name in layouts.CLASSES)
    assert clean(reading) == ["strip_012.jpg", "strip_013.jpg", "strip_014.jpg"]
    assert "strip_000.jpg: left out" in told(reading, "unknown_image")


def test_numbered_folders_are_no_classes(pictures, root):
    for index, p in enumerate(pictures):
        p.boxes = p.boxes[: index % 3]
        put(p, root / f"kos0{index // 3}", f"Part{index % 3}.png")
        save(root / f"kos0{index // 3}/Part{index % 3}_label.bmp", painted(p) > 0)
    reading = read(root)
    assert (reading.classes, len(reading.items), len(clean(reading))) == (("defect",), 15, 5)


def test_mvtec_has_the_same_names_in_every_folder_and_gets_a_split_for_detectors(root, tmp_path):
    pictures = layouts.make_pictures(tmp_path / "more", 40)
    for index, p in enumerate(pictures):
        folder, name = ("train/good", "test/good", "test/cut", "test/hole")[index % 4], f"{index // 4:03}"
        put(p, root / "grid" / folder, f"{name}.png")
        if index % 4 > 1:
            save(root / "grid" / folder.replace("test", "ground_truth") / f"{name}_mask.png", painted(p) > 0)
    (root / "grid/test/cut/003.png").unlink()
    (root / "grid/ground_truth/hole/005_mask.png").unlink()
    found = check_dataset(str(root))
    reading = found.reading
    assert (reading.classes, len(reading.items), len(clean(reading))) == (("cut", "hole"), 38, 20)
    assert boxes(reading, "grid/test/cut/001.png") == [("cut", 6, 3, 36, 21)]
    assert "003_mask.png" in told(reading, "orphan_label")
    assert "hole/005.png" in told(reading, "unlabelled_image")
    assert not reading.problems.errors and all(found.boxes_by_class("train").values())


def test_masks_beside_boxes_are_neither_samples_nor_clean(pictures, root):
    layouts.labelimg_yolo(root, pictures)
    content = read(root).content
    for p in pictures:
        save(root / f"{p.path.stem}_mask.png", painted(p) > 0)
    assert (read(root).format, read(root).content) == ("yolo", content)


@pytest.mark.parametrize(
    ("pixels", "message"),
    [
        (np.ones((24, 32), bool), "states a size of 32x24"),
        (np.zeros((24, 32), bool), "states a size of 32x24"),
        (layouts.noise(99), "photograph or an overlay"),
        (None, "not a JPEG"),
    ],
)
def test_one_bad_mask_is_named_and_its_image_is_not_clean(pixels, message, pictures, root):
    binary_set(root, pictures)
    path = root / "masks/strip_004.png"
    write(path, "damaged") if pixels is None else save(path, pixels)
    reading = read(root)
    assert [str(path) in error.message and message in error.message for error in reading.problems.errors] == [
        True
    ]
    assert (len(reading.items), clean(reading)) == (14, [])


def test_white_backgrounds_and_nameless_brushes_are_refused_with_the_next_step(pictures, root, tmp_path):
    binary_set(root, pictures, paint=lambda values: values == 0)
    with pytest.raises(BadInput, match="Invert them"):
        read(root)
    binary_set(tmp_path / "brushes", pictures, mask="task-1-annotation-1-by-1-{}-0.png")
    with pytest.raises(BadInput, match="Export its JSON"):
        read(tmp_path / "brushes")


@pytest.mark.parametrize(
    ("runs", "message"),
    [
        ("1 2 3", "pairs"),
        ("0 5", "count from 1"),
        ("3070 9", "do not fit the 64x48"),
        ("a b", "whole numbers"),
    ],
)
def test_bad_run_lengths_are_named_by_line(runs, message, pictures, root):
    masks.severstal(root, pictures[1:])
    write(
        root / "train.csv",
        (root / "train.csv").read_text() + f"{put(pictures[0], root / 'train_images')},1,{runs}",
    )
    (error,) = (reading := read(root)).problems.errors
    assert "train.csv, line 21" in error.message and message in error.message
    assert clean(reading) == []


def test_severstals_test_images_and_sample_submission_are_no_labels(pictures, root):
    masks.severstal(root, pictures[2:])
    put(pictures[0], root / "train_images")
    write(
        root / "sample_submission.csv",
        f"ImageId,EncodedPixels,ClassId\n{put(pictures[1], root / 'test_images')},1 9,0",
    )
    reading = read(root)
    assert (len(reading.items), clean(reading)) == (14, ["strip_000.png"])
    assert "sample_submission.csv" in told(reading, "unused_labels")


def test_a_class_without_its_runs_is_no_clean_row(pictures, root):
    masks.severstal(root, pictures[2:])
    first, second = (put(picture, root / "train_images") for picture in pictures[:2])
    write(root / "train.csv", (root / "train.csv").read_text() + f"{first},2,\n{second},,\n")
    assert (len(read(root).items), clean(read(root))) == (14, [second])


def test_a_mask_that_lost_its_image_is_no_sample(pictures, root):
    binary_set(root, pictures, "{}.jpg", "{}.png")
    write(root / "dataset.toml", 'unlabelled = "clean"')
    (root / "strip_000.jpg").unlink()
    assert (len(read(root).items), clean(read(root))) == (14, [])
    assert "strip_000.png" in told(read(root), "orphan_label")


@pytest.mark.parametrize("share", [0, 0.01, 0.3])
def test_regions_are_those_that_scipy_finds(share):
    mask = np.random.default_rng(0).random((60, 90)) < share
    found = scipy.ndimage.find_objects(scipy.ndimage.label(mask, np.ones((3, 3)))[0])
    wanted = sorted((columns.start, rows.start, columns.stop, rows.stop) for rows, columns in found)
    assert sorted(region_boxes(mask)) == wanted
    assert sorted(coco_boxes({"size": mask.shape, "counts": masks.alternating(mask.ravel("F"))})[0]) == wanted


def test_a_background_that_has_a_value_is_refused_until_it_is_ignored(pictures, root):
    binary_set(root, pictures, paint=lambda values: np.minimum(values, 1) + 1)
    with pytest.raises(BadInput, match="is not black"):
        read(root)
    write(root / "dataset.toml", 'ignore = ["1"]')
    assert corners(read(root)) == drawn(pictures)


def test_one_inverted_mask_is_named(pictures, root):
    binary_set(root, pictures)
    save(root / "masks/strip_000.png", painted(pictures[0]) == 0)
    assert "strip_000.png" in told(read(root), "painted_border")


@pytest.mark.parametrize("classes", [(1, 3), (50, 250)])
def test_class_numbers_that_were_interpolated_are_refused(classes, pictures, root):
    values = np.zeros((48, 64), np.uint8)
    values[5:15, 5:25], values[25:40, 40:56] = classes
    binary_set(root, pictures, paint=lambda _: cv2.blur(values, (3, 3)))
    with pytest.raises(BadInput, match="without smoothing"):
        read(root)


def test_254_and_255_are_one_class(pictures, root):
    binary_set(root, pictures, paint=lambda values: 255 * np.minimum(values, 1))
    save(root / "masks/strip_000.png", 254 * np.minimum(painted(pictures[0]), 1))
    assert read(root).classes == ("defect",)


def test_labelmes_list_of_names_starts_before_the_background(pictures, root):
    binary_set(root, pictures, paint=lambda values: np.minimum(values, 1))
    write(root / "labels.txt", "__ignore__\n_background_\npit\ndent")
    assert read(root).classes == ("pit",)


@pytest.mark.parametrize(("header", "row"), [("ImageId_ClassId", "{}_3"), ("id,ClassId", "{},3.0")])
def test_run_lengths_of_images_without_their_suffix(header, row, pictures, root):
    rows = (f"{row.format(put(picture, root)[:-4])},1 2 49 2" for picture in pictures)
    write(root / "train.csv", "\n".join([f"{header},EncodedPixels", *rows]))
    assert boxes(read(root), "strip_000.png") == [("3", 0, 0, 2, 2)]


def test_smoothed_class_values_lose_no_defect_in_silence(pictures, root):
    values = np.zeros((48, 64), np.uint8)
    values[5:15, 5:25], values[25:40, 40:56] = 50, 250
    binary_set(root, pictures, paint=lambda _: cv2.GaussianBlur(values, (5, 5), 1))
    assert "faint regions" in told(read(root), "mask_speck")
    write(root / "dataset.toml", '[classes]\npit = ["50"]\ndent = ["250"]')
    with pytest.raises(BadInput, match="without smoothing"):
        read(root)
