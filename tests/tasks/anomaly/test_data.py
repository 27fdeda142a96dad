import shutil

import numpy as np
import PIL.Image
import pytest

from bench.cards.suites import suite_card
from bench.core.errors import BadInput
from bench.running.benchmark import DataRequest, load_benchmark
from bench.tasks.anomaly.data import is_good
from tests.support.sorted_images import good_and_bad, mvtec, write_images


def load(data, suite="anomaly", **more):
    return load_benchmark(DataRequest(suite_card(suite), data and str(data), "smoke", **more))


def parts(benchmark):
    return {"train": benchmark.train, **benchmark.evaluations}


def test_mvtec_keeps_its_test_part_and_its_masks_are_no_images(tmp_path):
    benchmark = load(mvtec(tmp_path / "bottle"))
    assert benchmark.summary.counts == {"train": 21, "val": 3, "test": 20}
    assert benchmark.protocol.classes == ["cut", "hole"]
    assert all("test" in one.path.parts for one in benchmark.evaluations["test"])
    assert all(is_good(one) == (one.path.parent.name == "good") for one in benchmark.evaluations["test"])


def test_several_of_mvtecs_sets_are_not_pooled(tmp_path):
    mvtec(tmp_path / "bottle"), mvtec(tmp_path / "cable")
    with pytest.raises(BadInput, match=r"holds 2 data sets.*cable"):
        load(tmp_path)


def test_a_model_sees_no_defect_and_none_is_wasted(tmp_path):
    class Spy:
        def fit(self, train, val, training):
            self.seen = [*train, *val]

    benchmark, spy = load(good_and_bad(tmp_path)), Spy()
    benchmark.fit(spy, None)
    assert len(spy.seen) == 32 and all(one.path.parent.name == "good" for one in spy.seen)
    assert sum(not is_good(one) for part in benchmark.evaluations.values() for one in part) == 12


def test_a_share_thins_training_alone(tmp_path):
    whole, half = load(good_and_bad(tmp_path)), load(tmp_path, train_share=0.5)
    assert half.summary.counts == whole.summary.counts | {"train": 14}
    assert half.protocol == whole.protocol and half.training_data != whole.training_data


def test_near_duplicates_stay_in_one_part(tmp_path):
    for number, path in enumerate(sorted(good_and_bad(tmp_path).glob("*/*.png"))):
        brighter = np.asarray(PIL.Image.open(path))[:, ::-1] + np.uint8(9)
        PIL.Image.fromarray(brighter).save(path.with_name(f"again{number}.png"))
    seen = {}
    for part, samples in parts(load(tmp_path)).items():
        for one in samples:
            image = one.read().astype(int)
            assert seen.setdefault(tuple(np.sort((image - image.min()).sum(axis=0).ravel())), part) == part
    assert len(seen) == 52


def test_a_coil_is_one_group_in_both_folders(tmp_path):
    for coil in range(10):
        write_images(tmp_path / f"OK/coil{coil}", 4)
        write_images(tmp_path / f"NG/coil{coil}", 2, spotted=True)
    benchmark = load(tmp_path)
    homes = {(one.path.parent.name, part) for part, samples in parts(benchmark).items() for one in samples}
    assert len(homes) == 10 and benchmark.protocol.classes == ["NG"]


def test_a_detection_set_has_the_detectors_split(tmp_path):
    good_and_bad(tmp_path)
    for path in tmp_path.glob("bad/*.png"):
        path.with_suffix(".txt").write_text("0 0.7 0.2 0.2 0.2\n")
    (tmp_path / "classes.txt").write_text("spot\n")
    ours, theirs = load(tmp_path), load(tmp_path, "custom")
    assert (ours.protocol.data, ours.protocol.split) == (theirs.protocol.data, theirs.protocol.split)
    assert [one.name for one in ours.train] == [one.name for one in theirs.train if is_good(one)]
    assert theirs.summary.train_boxes == len(theirs.train) - len(ours.train) > 0


def test_training_lends_good_images_to_a_validation_part_without_any(tmp_path):
    mvtec(tmp_path), write_images(tmp_path / "val/cut", 3, spotted=True)
    train, val, _ = parts(load(tmp_path)).values()
    assert (len(train), sum(map(is_good, val)), len(val)) == (19, 5, 8) and not set(train) & set(val)


def test_images_of_no_known_kind_are_named_and_left_out(tmp_path, capsys):
    write_images(good_and_bad(tmp_path) / "unsorted", 3)
    shutil.copy(tmp_path / "bad/000.png", tmp_path / "good/slip.png")
    assert sum(map(len, parts(load(tmp_path)).values())) == 52
    warnings = capsys.readouterr().err
    assert "no folder says whether" in warnings and "slip.png: left out, as a copy of bad/000.png" in warnings


def test_a_card_settles_a_folder_that_could_be_either(tmp_path):
    write_images(good_and_bad(tmp_path) / "good_2025", 10)
    write_images(tmp_path / "not_ok", 3, spotted=True)
    with pytest.raises(BadInput, match="is 'good_2025' good or defective"):
        load(tmp_path)
    (tmp_path / "dataset.toml").write_text('ignore = ["good_2025"]')
    assert load(tmp_path).protocol.classes == ["bad", "not_ok"]


@pytest.mark.parametrize(
    ("folders", "message"),
    [
        (["good"], "good images only"),
        (["first", "second"], "Nor are its images sorted"),
        (["train/good", "test/bad"], "test part holds no good image"),
    ],
)
def test_data_that_cannot_be_scored_is_refused(tmp_path, folders, message):
    for folder in folders:
        write_images(tmp_path / folder, 10)
    with pytest.raises(BadInput, match=message):
        load(tmp_path)


def test_a_set_without_good_images_or_no_set_is_refused(project):
    with pytest.raises(BadInput, match="no good images to learn from"):
        load("squares")
    with pytest.raises(BadInput, match="add --data"):
        load(None)


def test_the_simulator_has_good_images_at_smoke():
    benchmark = load("strip_sim")
    assert benchmark.summary.simulated and benchmark.train[0].read().shape == (256, 256, 1)
    assert set(map(is_good, benchmark.evaluations["test"])) == {True, False}
