import shutil
from collections import Counter, defaultdict

import numpy as np
import pytest

from bench.cards.datasets import DatasetCard
from bench.core.errors import BadInput
from bench.core.images import read_image
from bench.datasets.reading.listing import list_files
from bench.datasets.strips import photographed
from bench.datasets.strips.catalogue import catalogue
from bench.datasets.strips.declared import as_declared
from bench.datasets.strips.folders import find_pictures
from bench.datasets.strips.loading import load_strip_data
from tests.support.strips import fill, save, strip_folders, texture, tile_folders


def load(root):
    return load_strip_data(str(root), "smoke")


def catalogued(root):
    return catalogue(as_declared(find_pictures(root)[0], list_files(root), DatasetCard(name=""))[0])


def splits_by(key, pictures):
    splits = defaultdict(set)
    for picture in pictures:
        splits[key(picture)].add(picture.split)
    return splits


def test_no_source_tile_or_batch_is_read_for_two_splits(tmp_path, monkeypatch):
    root, read = tile_folders(tmp_path / "mill"), []
    monkeypatch.setenv("BENCH_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr(photographed, "read_image", lambda path, _: read.append(path) or read_image(path, 1))
    used = []
    for build in (
        lambda data: data.train("amplified"),
        lambda data: data.val("aperiodic"),
        lambda data: data.tests(),
    ):
        read.clear()
        build(load(root))
        assert {path.relative_to(root).parts[0] for path in read} == {"marks", "backgrounds"}
        used.append({path.parent if "marks" in path.parts[-3:] else path for path in read})
    assert len(set.union(*used)) == sum(map(len, used))


def test_copies_are_dropped_whatever_their_format(tmp_path):
    root = tile_folders(tmp_path)
    for path in list((root / "backgrounds").iterdir()):
        save(path.with_suffix(".bmp"), read_image(path, 1)[:, :, 0])
    assert sum(picture.role == "backgrounds" for picture in catalogued(root)) == 24
    assert "Exact copies left out: 24." in load(root).remarks


def test_prints_of_one_mark_stay_together_where_no_folder_names_the_batch(tmp_path):
    rng = np.random.default_rng(0)
    for batch in range(8):
        stamp = texture(rng, 20, 20, contrast=30)
        for number in range(4):
            tile, (top, left) = texture(rng, contrast=3), rng.integers(8, 20, 2)
            tile[top : top + 20, left : left + 20] = stamp
            save(tmp_path / "marks" / f"{batch}_{number}.png", tile)
    fill(tmp_path / "backgrounds", 12, seed=1)
    marks = [picture for picture in catalogued(tmp_path) if picture.role == "marks"]
    assert len({picture.batch for picture in marks}) == 8
    assert all(len(splits) == 1 for splits in splits_by(lambda each: each.path.name[0], marks).values())


def test_a_coil_has_one_split_in_every_class(tmp_path):
    for coil in range(8):
        for place, role in enumerate(("marks", "backgrounds")):
            fill(tmp_path / role / f"coil {coil}", 2, seed=(coil, place))
        for place, role in enumerate(("positive", "negative"), 2):
            fill(tmp_path / role / f"coil {coil}", 2, seed=(coil, place), height=16, width=160)
    splits = splits_by(lambda each: each.path.parent.name, catalogued(tmp_path))
    assert Counter(split for (split,) in splits.values()).keys() == {"train", "val", "test"}


def test_backgrounds_may_be_sorted_by_kind(tmp_path):
    root = tile_folders(tmp_path, backgrounds=0)
    fill(root / "backgrounds" / "scale", 20, seed=50)
    fill(root / "backgrounds" / "water", 20, seed=51)
    splits = splits_by(lambda each: each.path.parent.name, catalogued(root))
    assert len(splits["scale"]) > 1 and len(splits["water"]) > 1


def test_names_case_and_clutter_change_nothing(tmp_path):
    clean, saved = tile_folders(tmp_path / "clean"), tile_folders(tmp_path / "Stähl export" / "tiles")
    (saved / "marks").rename(saved / "Roll_Marks")
    (saved / "backgrounds").rename(saved / "BACKGROUND")
    for path in list((saved / "BACKGROUND").iterdir()):
        path.rename(path.with_name(f"Bild ({path.stem}).PNG"))
    for clutter in ("BACKGROUND/Thumbs.db", "BACKGROUND/._1.png", "__MACOSX/marks/._0.png"):
        (saved / clutter).parent.mkdir(parents=True, exist_ok=True)
        (saved / clutter).write_bytes(b"no image")
    assert load(saved.parent).content == load(clean).content


def test_an_edited_picture_changes_the_content(tmp_path):
    before = load(tile_folders(tmp_path)).content
    fill(tmp_path / "backgrounds", 1, seed=999)
    assert load(tmp_path).content != before


def test_unused_images_are_named(tmp_path):
    fill(tile_folders(tmp_path) / "scratches", 2, seed=9)
    assert "not used: 2 (scratches)" in " ".join(load(tmp_path).remarks)


def test_ready_made_strips_are_used_as_they_are(tmp_path):
    data = load(strip_folders(tmp_path))
    assert data.variants == ("original",) and list(data.tests()) == ["paper"]
    files = {
        read_image(path, 1).tobytes(): path.parent.name == "positive" for path in tmp_path.glob("*/*.png")
    }
    sets = [data.train("original"), data.val("original"), data.tests()["paper"]]
    assert [len(strips) for strips in sets] == [12, 4, 4]
    assert {
        strip.tobytes(): label for each in sets for strip, label in zip(each, each.labels, strict=True)
    } == files


def test_upright_strips_are_laid_on_their_side(tmp_path):
    lying = load(strip_folders(tmp_path / "lying")).train("original")
    for path in (tmp_path / "lying").glob("*/*.png"):
        save(tmp_path / "upright" / "Train" / path.parent.name / path.name, read_image(path, 1)[:, :, 0].T)
    data = load(tmp_path / "upright")
    sets = [data.train("original"), data.val("original"), data.tests()["paper"]]
    assert {strip.tobytes() for strip in lying} < {strip.tobytes() for strips in sets for strip in strips}


def test_the_users_test_split_is_kept_and_its_copies_leave_training(tmp_path):
    strip_folders(tmp_path / "train")
    strip_folders(tmp_path / "test", count=3, seed=300)
    shutil.copy(tmp_path / "test" / "positive" / "0.png", tmp_path / "train" / "positive" / "again.png")
    splits = splits_by(lambda each: each.path.parts[-3], pictures := catalogued(tmp_path))
    assert splits == {"train": {"train", "val"}, "test": {"test"}}
    assert len(pictures) == 26 and "again.png" not in {picture.path.name for picture in pictures}


def test_strips_beside_tiles_are_the_originals_and_the_papers_test(tmp_path):
    data = load(strip_folders(tile_folders(tmp_path)))
    assert [data.is_composed(variant) for variant in data.variants] == [False, True, True]
    assert [strips.marks is None for strips in data.tests().values()] == [True, False, False]


def emptied(folder):
    shutil.rmtree(folder)
    folder.mkdir()


FAULTS = {
    "positive.wide.png is 300x32 pixels, but a strip is 10 square tiles": lambda root: save(
        root / "positive" / "wide.png", np.zeros((32, 300), np.uint8)
    ),
    "long.png is 320x32 pixels, but a tile is roughly square": lambda root: save(
        root / "marks" / "long.png", np.zeros((32, 320), np.uint8)
    ),
    "at least 8 pixels": lambda root: save(root / "marks" / "dot.png", np.zeros((4, 4), np.uint8)),
    "class folder .*negative is empty": lambda root: emptied(root / "negative"),
    "class folder .*backgrounds is empty": lambda root: emptied(root / "backgrounds"),
    "has a folder `marks` but no `backgrounds`": lambda root: shutil.rmtree(root / "backgrounds"),
    "holds nothing for the periodic suite": lambda root: emptied(root),
    "broken.png: not a JPEG": lambda root: (root / "marks" / "broken.png").write_text("no image"),
    "same picture in two classes": lambda root: shutil.copy(root / "backgrounds" / "0.png", root / "marks"),
    "`marks` has too few batches": lambda root: [
        shutil.rmtree(root / "marks" / f"roll {n}") for n in range(4)
    ],
    "batch `roll 9` is in both": lambda root: [
        fill(root / split / "marks" / "roll 9", 1, seed) for seed, split in ((70, "train"), (71, "test"))
    ],
}


@pytest.mark.parametrize("message", FAULTS)
def test_a_fault_is_named(tmp_path, message):
    FAULTS[message](strip_folders(tile_folders(tmp_path)))
    with pytest.raises(BadInput, match=message):
        load(tmp_path)


def test_x_sdd_gives_all_its_roll_marks_and_only_its_scale(real_data):
    pictures = catalogued(real_data("x_sdd"))
    assert Counter(picture.role for picture in pictures) == {"marks": 203, "backgrounds": 776}
    assert all(len(splits) == 1 for splits in splits_by(lambda each: each.batch, pictures).values())
    # A third of the marks are prints of one slanting dent.
    assert max(Counter(picture.batch for picture in pictures if picture.role == "marks").values()) > 60


def test_a_coil_is_one_batch_in_any_letter_case(tmp_path):
    for coil in range(8):
        fill(tmp_path / "marks" / f"Coil {coil}", 2, seed=(coil, 0))
        fill(tmp_path / "backgrounds" / f"coil {coil}", 4, seed=(coil, 1))
    splits = splits_by(lambda each: each.path.parent.name.lower(), catalogued(tmp_path))
    assert [len(parts) for parts in splits.values()] == [1] * 8


def test_coil_folders_above_the_class_folders_are_batches(tmp_path):
    for coil in range(6):
        strip_folders(tmp_path / f"coil {coil}", count=3, seed=10 * coil)
    by_coil = splits_by(lambda picture: picture.path.parent.parent, catalogued(tmp_path))
    assert [len(splits) for splits in by_coil.values()] == [1] * 6


def parts_of(root):
    return {picture.path.relative_to(root).as_posix(): picture.split for picture in load(root).ready_made}


def test_pictures_beside_the_users_parts_are_left_out(tmp_path):
    for seed, folder in enumerate(("train", "test", "rejected")):
        strip_folders(tmp_path / folder, count=4, seed=10 * seed)
    assert {file.split("/")[0] for file in parts_of(tile_folders(tmp_path))} == {"train", "test"}
    assert "omits, left out: 8." in " ".join(load(tmp_path).remarks)
    assert load(tmp_path).tiles


def test_a_split_table_is_followed(tmp_path):
    parts = dict(enumerate(["train", "train", "val", "test", "test"]))
    given = {
        f"{role}/{number}.png": part for role in ("positive", "negative") for number, part in parts.items()
    }
    (tmp_path / "split.csv").write_text(
        "image,split\n" + "".join(f"{f},{part}\n" for f, part in given.items())
    )
    assert parts_of(strip_folders(tmp_path)) == given


def test_mirrored_and_recompressed_strips_do_not_cross_the_split(tmp_path):
    for path in list(strip_folders(tmp_path).glob("*/*.png")):
        pixels = read_image(path, 1)[:, :, 0]
        save(path.with_name(f"{path.stem}m.png"), pixels[:, ::-1])
        save(path.with_suffix(".jpg"), pixels[::-1], quality=90)
    splits = splits_by(lambda each: (each.role, each.path.name[0]), load(tmp_path).ready_made)
    assert [len(parts) for parts in splits.values()] == [1] * 20
    assert len(load(tmp_path).ready_made) == 40


@pytest.mark.parametrize(("name", "card"), [("C{coil}_{n}", ""), ("{n}x{coil}", "group = 'x(\\d)'")])
def test_series_and_a_cards_pattern_give_the_batches(name, card, tmp_path):
    for path in list(strip_folders(tmp_path, count=18).glob("*/*.png")):
        path.rename(path.with_stem(name.format(coil=int(path.stem) % 6, n=path.stem)))
    (tmp_path / "dataset.toml").write_text(card)
    splits = splits_by(lambda each: each.batch, load(tmp_path).ready_made)
    assert [len(parts) for parts in splits.values()] == [1] * 6
