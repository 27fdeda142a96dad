from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pytest

from bench.cards.suites import SuiteCard
from bench.core.errors import BadInput
from bench.datasets import progress, strip_sim
from bench.datasets.loading import load_detection_data
from bench.datasets.strip_sim.coil import Coil
from bench.datasets.strip_sim.recipe import CALIBRATED, CLASSES, FROZEN, SIZES, Difficulty


@pytest.fixture
def own_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("BENCH_CACHE", str(tmp_path))
    return tmp_path


def samples(data):
    return data.train + data.val + data.test


def test_smoke_has_every_class_in_training_and_test_and_no_coil_in_two_splits():
    data = strip_sim.load("smoke")
    assert (len(data.train), len(data.val), len(data.test)) == (4, 1, 2)
    assert data.simulated and data.name == "strip_sim" and data.mm_per_pixel == (1.0, 0.5)
    assert "7 frames of 4 coils" in data.note
    for split in data.train, data.test:
        assert set(np.concatenate([sample.labels for sample in split])) == set(range(len(CLASSES)))
    coils = [{sample.coil for sample in split} for split in (data.train, data.val, data.test)]
    assert sum(map(len, coils)) == len(set.union(*coils))
    assert [sample.frame for sample in data.test] == [0, 1]


def test_the_full_profiles_have_as_many_frames_as_the_paper():
    for profile in "standard", "paper":
        assert sum(size.coils * size.frames for size in SIZES[profile].values()) == 968


def test_a_frame_drawn_alone_equals_the_cached_one(monkeypatch, tmp_path):
    sample = strip_sim.load("smoke").test[1]
    assert sample.read().shape == (1024, 4096, 1)
    assert np.array_equal(strip_sim.draw_frame("smoke", sample.name), sample.read())
    monkeypatch.setenv("BENCH_CACHE", str(tmp_path))
    assert np.array_equal(strip_sim.draw_frame("smoke", sample.name), sample.read())


def test_only_lost_or_cut_frames_are_drawn_again(own_cache):
    data = strip_sim.load("smoke")
    before = [sample.read() for sample in data.test]
    data.test[0].path.unlink()
    data.test[1].path.write_bytes(data.test[1].path.read_bytes()[:1000])
    calls = []
    again = strip_sim.load("smoke", lambda *counts: calls.append(counts))
    assert calls == [(6, 7), (7, 7)]
    assert all(np.array_equal(sample.read(), old) for sample, old in zip(again.test, before, strict=True))


def test_two_loads_at_once_draw_each_frame_once(own_cache, monkeypatch):
    drawn, frame = [], Coil.frame
    monkeypatch.setattr(Coil, "frame", lambda coil, number: drawn.append(number) or frame(coil, number))
    with ThreadPoolExecutor(2) as pool:
        first, second = pool.map(strip_sim.load, ["smoke"] * 2)
    assert len(drawn) == 7
    assert [s.boxes.tolist() for s in samples(first)] == [s.boxes.tolist() for s in samples(second)]


@pytest.mark.parametrize(
    "change",
    [
        {"mark_contrast": 0.01},
        {"mark_variation": 0.01},
        {"difficulty": CALIBRATED | {"weld": Difficulty(0.01, 0.02, 9)}},
        {"seed": 9},
        {"version": 99},
    ],
)
def test_the_recipe_enters_the_content_hash(change):
    assert strip_sim.content("quick", replace(FROZEN, **change)) != strip_sim.content("quick")


def test_the_content_hash_follows_the_frames_and_not_the_profiles_name():
    assert strip_sim.load("smoke").content == strip_sim.content("smoke") != strip_sim.content("quick")
    assert strip_sim.content("standard") == strip_sim.content("paper")


def test_a_cache_that_cannot_be_written_is_named(own_cache):
    (own_cache / "strip_sim").mkdir()
    (own_cache / "strip_sim" / strip_sim.content("smoke")).touch()
    with pytest.raises(BadInput, match="BENCH_CACHE"):
        strip_sim.load("smoke")


def test_a_log_shows_that_frames_are_being_drawn(own_cache, monkeypatch, capsys):
    monkeypatch.setattr(progress, "SECONDS_TO_FIRST_LINE", 0)
    suite = SuiteCard(name="simulated", title="", models=["fpn"])
    for first_line in ("Drawing strip_sim: 1 of 7", ""):
        load_detection_data(suite, "strip_sim", "smoke")
        assert capsys.readouterr().err.partition("\n")[0] == first_line
