"""A kept split holds through edits of its own data, and has no effect on anything else."""

import shutil
from pathlib import Path

import pytest

from bench.core.detection import SPLITS
from bench.core.hashing import hash_value
from bench.core.tables import read_table
from bench.datasets.loading import find_recorded_data, load_named_or_path
from tests.support import layouts
from tests.support.layouts import make_pictures, write

FIRST_FORMAT = Path(__file__).parent / "kept_by_first_release"


def split_of(path, keep=True):
    data = load_named_or_path(str(path), keep)
    return {sample.name: part for part in SPLITS for sample in getattr(data, part)}


def table(pictures, parts):
    rows = (f"{picture.path.name},{parts[index % len(parts)]}\n" for index, picture in enumerate(pictures))
    return "image,split\n" + "".join(rows)


@pytest.mark.parametrize(
    "card",
    ["split = '../fold.csv'", "split = '../two.csv'", "group = 'strip_\\d\\d(\\d)'", "ignore = ['scratch']"],
)
@pytest.mark.parametrize("inside", [False, True])
def test_a_run_with_another_card_changes_no_split(card, inside, pictures, root, tmp_path):
    layouts.labelimg_voc(root, pictures)
    alone = split_of(root, keep=False)
    write(tmp_path / "fold.csv", table(pictures, SPLITS))
    write(tmp_path / "two.csv", table(pictures, ("train", "train", "test")))
    file = write(root / "dataset.toml" if inside else tmp_path / "cards/a.toml", f"path = '{root}'\n{card}")
    assert split_of(file) != alone
    file.unlink()
    assert split_of(root) == alone


def test_a_split_table_that_was_there_earlier_changes_no_split(pictures, root):
    layouts.labelimg_voc(root, pictures)
    tables = [table(pictures, ("train",) * count + ("test",)) for count in (2, 3, 4)]
    alone = []
    for keep in (False, True):
        for text in tables:
            write(root / "split.csv", text)
            alone.append(split_of(root, keep))
        (root / "split.csv").unlink()
        alone.append(split_of(root, keep))
    assert alone[:4] == alone[4:]


def test_a_run_on_one_label_file_or_on_other_labels_changes_no_split(pictures, root, tmp_path):
    layouts.plain_csv(root, pictures)
    alone = split_of(root, keep=False)
    some = write(root / "some.csv", layouts.csv_text([(each.path.name, each) for each in pictures[4:]]))
    assert not split_of(some).items() <= alone.items()
    some.unlink()
    for picture in pictures:
        picture.boxes = [("wave", 1, 1, 9, 9)]
    layouts.plain_csv(tmp_path / "relabelled", pictures)
    assert split_of(tmp_path / "relabelled") != alone
    assert split_of(root) == alone


def test_only_looking_keeps_nothing(pictures, root, tmp_path):
    layouts.labelimg_voc(root, pictures)
    data = load_named_or_path(str(root), keep=False)
    assert find_recorded_data(str(root), "../elsewhere", data.content).content == data.content
    assert find_recorded_data(str(root), "neu_det", "0" * 16) is None
    assert not (tmp_path / "splits").exists()


def test_a_copy_keeps_its_split_when_another_copy_grows_to_the_same_content(pictures, root, tmp_path):
    more = make_pictures(tmp_path / "more", 15, first=15)
    layouts.labelimg_voc(tmp_path / "whole", pictures + more)
    whole = split_of(tmp_path / "whole")
    layouts.labelimg_voc(root, pictures)
    first = split_of(root)
    layouts.labelimg_voc(root, more)
    assert first.items() < split_of(root).items()
    assert split_of(tmp_path / "whole") == whole


def test_a_split_in_the_first_format_is_honoured(pictures, root, tmp_path):
    """It was kept for the first nine pictures and then grew, so a new split of them all differs."""
    layouts.labelimg_voc(root, pictures)
    new = split_of(root, keep=False)
    (file,) = shutil.copytree(FIRST_FORMAT, tmp_path / "splits").iterdir()
    rows = read_table(file, {"image": (), "split": ()})
    kept = dict(zip(rows.text("image"), rows.text("split"), strict=True))
    assert split_of(root) == kept != new
    layouts.labelimg_voc(root, make_pictures(tmp_path / "more", 5, first=15))
    assert kept.items() < split_of(root).items()


@pytest.mark.parametrize("given", [False, True])
def test_the_first_formats_note_of_a_folder_counts_only_under_the_same_given_split(
    given, pictures, root, tmp_path
):
    layouts.labelimg_voc(root, pictures + make_pictures(tmp_path / "more", 5, first=15))
    if given:
        write(root / "split.csv", table(pictures, ("train",) * 4 + ("test",)))
    new = split_of(root, keep=False)
    (file,) = shutil.copytree(FIRST_FORMAT, tmp_path / "splits").iterdir()
    write(tmp_path / "splits/folders" / hash_value(str(root.resolve())), file.name)
    rows = read_table(file, {"image": (), "split": ()})
    kept = dict(zip(rows.text("image"), rows.text("split"), strict=True))
    assert not kept.items() < new.items()
    assert split_of(root) == new if given else kept.items() < split_of(root).items()
