import shutil
from collections import Counter

import numpy as np
import PIL.Image
import pytest

from bench.core.detection import SPLITS
from bench.core.errors import BadInput
from bench.datasets.checks import split_checks
from bench.datasets.checks.data_check import check_dataset
from bench.datasets.loading import load_named_or_path
from tests.support import layouts
from tests.support.layouts import make_pictures, write


def split_of(root):
    data = load_named_or_path(str(root))
    return {sample.name: part for part in SPLITS for sample in getattr(data, part)}


def overlap(pictures, *indices):
    steel = layouts.noise(indices[0] + 1000, 400, 100)
    for step, index in enumerate(indices):
        PIL.Image.fromarray(steel[:, 40 * step : 40 * step + 120]).save(pictures[index].path)
        pictures[index].width, pictures[index].height = 120, 100


def test_a_made_split_gives_each_part_its_share_of_every_class(root, tmp_path):
    pictures = make_pictures(tmp_path / "pictures", 100)
    kinds = ["rare"] * 10 + [None] * 30 + ["common"] * 60
    for picture, kind in zip(pictures, kinds, strict=True):
        picture.boxes = [(kind, 1, 1, 9, 9)] if kind else []
    layouts.plain_coco(root, pictures)
    split = split_of(root)
    counts = Counter((kind, split[picture.path.name]) for picture, kind in zip(pictures, kinds, strict=True))
    assert [[counts[kind, part] for part in SPLITS] for kind in ("rare", None, "common")] == [
        [7, 1, 2],
        [21, 3, 6],
        [42, 6, 12],
    ]


def test_copies_and_chains_of_overlapping_crops_are_one_group(pictures, root):
    overlap(pictures, 0, 1, 2, 3, 4)
    shutil.copy(pictures[5].path, pictures[6].path)
    layouts.labelimg_voc(root, pictures)
    for _ in ("made", "kept"):
        data = load_named_or_path(str(root))
        sizes = Counter((part, sample.group) for part in SPLITS for sample in getattr(data, part))
        assert {group: size for (_, group), size in sizes.items() if size > 1} == {
            "strip_000": 5,
            "strip_005": 2,
        }


def test_a_kept_split_outlives_edits_new_images_and_a_move(pictures, root, tmp_path):
    layouts.labelimg_voc(root, pictures)
    first = split_of(root)
    for picture in pictures[:9]:
        picture.boxes = [("wave", 1, 1, 9, 9)]
    shutil.rmtree(root)
    layouts.labelimg_voc(root, pictures + make_pictures(tmp_path / "more", 15, first=15))
    grown = split_of(root)
    assert first.items() < grown.items()
    assert split_of(root.rename(tmp_path / "moved")) == grown
    shutil.rmtree(tmp_path / "splits")
    assert split_of(tmp_path / "moved") != grown


def test_the_card_gives_coils_frame_order_and_scale_also_to_a_kept_split(pictures, root):
    for index, picture in enumerate(pictures):
        picture.path = picture.path.rename(
            picture.path.with_name(f"C{index % 5}-{(8, 9, 11)[index // 5]}.png")
        )
    layouts.labelimg_voc(root, pictures)
    split_of(root)
    write(root / "dataset.toml", "group = '(?P<coil>C\\d)-(?P<frame>\\d+)'\nmm_per_pixel = 0.5")
    data = load_named_or_path(str(root))
    assert data.mm_per_pixel == (0.5, 0.5)
    for samples in (data.train, data.val, data.test):
        assert samples
        for coil in {sample.coil for sample in samples}:
            assert sorted(s.frame for s in samples if s.coil == s.group == coil) == [0, 1, 3]


@pytest.mark.parametrize(
    ("card", "message"),
    [
        ("group = 'coil(\\d+)'", "fits no image"),
        ("group = 'strip'", "1 independent group"),
        ("group = '('", "not a regular expression"),
        ("mm_per_pixle = 1", "Did you mean 'mm_per_pixel'"),
        ("window = [9, 1]", "black"),
        ("[classes]\na = ['x']\nb = ['X']", "stands for both"),
    ],
)
def test_a_wrong_card_is_explained(card, message, pictures, root):
    layouts.labelimg_voc(root, pictures)
    write(root / "dataset.toml", card)
    with pytest.raises(BadInput, match=message):
        split_of(root)


def test_three_images_fill_three_parts(pictures, root):
    layouts.labelimg_voc(root, pictures[:3])
    assert sorted(split_of(root).values()) == sorted(SPLITS)


def test_a_split_table_is_kept_and_what_crosses_it_is_listed(pictures, root):
    overlap(pictures, 0, 4)
    shutil.copy(pictures[1].path, pictures[9].path)
    layouts.labelimg_voc(root, pictures)
    rows = "".join(f"{picture.path.stem};{picture.part.upper()}\n" for picture in pictures)
    write(root / "split.csv", f"Image;Split\n{rows}")
    assert split_of(root) == {picture.path.name: picture.part for picture in pictures}
    problems = {problem.kind: problem.message for problem in check_dataset(str(root)).reading.problems}
    assert "strip_000.png (train) overlaps strip_004.png (test) by 67%" in problems["overlap_across_splits"]
    assert "strip_009.png has the same pixels as strip_001.png" in problems["duplicate_across_splits"]


def test_voc_lists_with_trainval(pictures, root):
    layouts.cvat_voc(root, pictures)
    lists = root / "ImageSets/Main"
    write(lists / "trainval.txt", (lists / "Train.txt").read_text() + (lists / "Val.txt").read_text())
    write(lists / "scratch_test.txt", "strip_000  1\n")
    assert split_of(root) == {picture.path.name: picture.part for picture in pictures}


def test_a_data_yaml_that_validates_on_its_training_images_has_no_split(pictures, root):
    layouts.labelimg_yolo(root / "all", pictures)
    write(root / "data.yaml", f"train: all\nval: all\nnames: {layouts.names_of(pictures)}")
    assert set(split_of(root).values()) == set(SPLITS)


def test_like_defects_on_different_steel_do_not_overlap(pictures, root):
    for index, picture in enumerate(pictures):
        pixels = np.random.default_rng(index).normal(100, index % 3, (200, 200))
        pixels[60 + index : 80 + index, 50 + 2 * index : 90 + 2 * index] = 230
        PIL.Image.fromarray(pixels.round().astype(np.uint8)).save(picture.path)
        picture.width = picture.height = 200
    layouts.labelimg_voc(root, pictures)
    assert check_dataset(str(root)).overlaps == []


def test_whole_frames_without_coils_are_warned_of(pictures, root, monkeypatch):
    monkeypatch.setattr(split_checks, "FRAME_PIXELS", 64 * 48)
    layouts.labelimg_voc(root, pictures)
    assert [problem.kind for problem in check_dataset(str(root)).reading.problems] == ["coils_unknown"]
    write(root / "dataset.toml", "group = '\\d+'")
    assert check_dataset(str(root)).reading.problems == []


def test_the_kept_file_serves_as_a_split_table(pictures, root, tmp_path):
    layouts.labelimg_voc(root, pictures)
    first = split_of(root)
    shutil.copy(*(tmp_path / "splits").glob("*.csv"), root / "split.csv")
    assert split_of(root) == first
    assert check_dataset(str(root)).split.origin == "as it comes with the data"
