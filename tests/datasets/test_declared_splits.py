"""A split is what was declared: nothing that it omits is trained on, and what it holds out stays whole."""

from itertools import chain

import pytest

from bench.core.detection import SPLITS
from bench.core.errors import BadInput
from bench.datasets.checks.data_check import check_dataset
from bench.datasets.loading import load_named_or_path, require_training_part
from tests.support.layouts import names_of, put, write, yolo_text


def lay_out(root, pictures, folder_of=lambda index: "images"):
    for index, picture in enumerate(pictures):
        put(picture, folder := root / folder_of(index))
        write(folder / f"{picture.path.stem}.txt", yolo_text(picture, names_of(pictures)))
    write(root / "classes.txt", "\n".join(names_of(pictures)))


def numbers(path):
    data = load_named_or_path(str(path))
    return [sorted(int(sample.path.stem[-3:]) for sample in getattr(data, part)) for part in SPLITS]


def problems(path, kind):
    return [each.message for each in check_dataset(str(path)).reading.problems if each.kind == kind]


def in_table(root, **parts):
    rows = (f"strip_{index:03}.png,{part}\n" for part, indices in parts.items() for index in indices)
    write(root / "split.csv", "image,split\n" + "".join(rows))


def in_lists(root, **parts):
    for part, indices in parts.items():
        write(root / f"{part}.txt", "".join(f"strip_{index:03}.png\n" for index in indices))


def in_yaml(root, **parts):
    for place, indices in enumerate(parts.values()):
        write(root / f"list_{'abc'[place]}.txt", "".join(f"strip_{index:03}.png\n" for index in indices))
    entries = "".join(f"{part}: list_{'abc'[place]}.txt\n" for place, part in enumerate(parts))
    write(root / "data.yaml", f"{entries}names: [scratch, roll_mark, inclusion]")


DECLARE = pytest.mark.parametrize("declare", [in_table, in_lists, in_yaml])


@DECLARE
@pytest.mark.parametrize("folder", ["images", "train"])
def test_omitted_images_are_left_out_and_named_even_in_a_folder_named_train(declare, folder, pictures, root):
    lay_out(root, pictures, lambda _: folder)
    declare(root, train=range(6), val=[6, 7], test=[8, 9, 10])
    assert numbers(root) == [[0, 1, 2, 3, 4, 5], [6, 7], [8, 9, 10]]
    assert len(problems(root, "not_in_split")) == 4
    assert check_dataset(str(root)).as_json()["images"] == 11


@DECLARE
def test_a_lone_training_list_bounds_the_split_that_is_made(declare, pictures, root):
    lay_out(root, pictures)
    declare(root, train=range(10))
    assert all(parts := numbers(root))
    assert sorted(chain(*parts)) == list(range(10))


@DECLARE
def test_a_lone_test_list_stays_whole_and_the_rest_is_trained_on(declare, pictures, root):
    lay_out(root, pictures)
    declare(root, test=range(5))
    train, val, test = numbers(root)
    assert (sorted(train + val), test) == (list(range(5, 15)), list(range(5)))


@pytest.mark.parametrize("folder", ["test", "valid", "holdout/images"])
def test_a_set_that_is_all_held_out_is_scored_whole_and_never_trained_on(folder, pictures, root):
    lay_out(root, pictures, lambda _: folder)
    assert numbers(root) == [[], [], list(range(15))]
    assert not check_dataset(str(root)).reading.problems.errors
    with pytest.raises(BadInput, match="no training part"):
        require_training_part(load_named_or_path(str(root)))


def test_a_folder_beside_the_parts_is_not_trained_on(pictures, root):
    lay_out(root, pictures, lambda index: ("train", "val", "test", "train", "rejected")[index % 5])
    assert numbers(root) == [[0, 3, 5, 8, 10, 13], [1, 6, 11], [2, 7, 12]]


def test_a_lone_folder_named_train_is_no_split(pictures, root):
    lay_out(root, pictures, lambda index: "train" if index < 10 else "more")
    assert sorted(chain(*numbers(root))) == list(range(15))


def test_a_data_yaml_means_the_folders_beside_it(pictures, root):
    lay_out(root, pictures, lambda index: ("train", "val", "test", "train", "backup/train")[index % 5])
    write(root / "data.yaml", f"train: train\nval: val\ntest: test\nnames: {names_of(pictures)}")
    assert numbers(root)[0] == [0, 3, 5, 8, 10, 13]


def test_a_split_that_another_outranks_is_named(pictures, root):
    lay_out(root, pictures)
    in_lists(root, train=range(9), val=[9, 10], test=range(11, 15))
    in_table(root, train=range(6, 15), val=[4, 5], test=range(4))
    assert numbers(root)[2] == [0, 1, 2, 3]
    (message,) = problems(root, "split_overruled")
    assert "train.txt" in message


def test_a_split_table_of_other_images_is_an_error(pictures, root):
    lay_out(root, pictures)
    in_table(root, train=[100], test=[101])
    with pytest.raises(BadInput, match="names none of the images"):
        numbers(root)
