from dataclasses import replace

import numpy as np
import pytest

from bench.core.errors import BadInput
from bench.scoring import overlap
from bench.scoring.diagnosis import Diagnosis
from bench.scoring.matching import Predictions, match_predictions
from bench.scoring.metrics import summarise
from bench.scoring.table import MatchTable
from tests.support.boxes import sample, table_of


def cluttered(**fields):
    rng = np.random.default_rng(0)
    samples = [replace(sample(f"é{n}", [[10.25, 10, 50, 50]], [0]), **fields) for n in range(20)]
    corners = rng.random((1500, 2)) * 100
    found = Predictions(
        np.arange(1500) % 20, np.zeros(1500, int), np.hstack([corners, corners + 40]), rng.random(1500)
    )
    return match_predictions(samples, ["mark"], found, 100, [0.2])


def saved(table, folder):
    table.save(folder / "matches.npz")
    return MatchTable.load(folder / "matches.npz")


def test_a_saved_table_keeps_its_scores_its_images_and_the_boxes_that_matter(tmp_path):
    table = cluttered()
    loaded = saved(table, tmp_path)
    assert summarise(loaded) == summarise(table)
    np.testing.assert_equal(loaded.images, table.images)
    np.testing.assert_equal(loaded.truths, table.truths)
    hits = np.flatnonzero(table.hit[:300])
    np.testing.assert_allclose(loaded.detections.box[hits], table.detections.box[hits], atol=0.001)
    np.testing.assert_allclose(loaded.detections.box[:300], table.detections.box[:300], atol=0.5)
    assert not loaded.detections.box.any(axis=1).all()


def test_a_weak_model_keeps_its_boxes_down_to_its_operating_point(tmp_path):
    defect, alarm = (0, 0, 20, 20), (15, 0, 21, 20, 0.9, 0)
    table = table_of(*[([(*defect, 0)], [*[alarm] * 50, (*defect, 0.3, 0)])] * 20)
    assert Diagnosis(saved(table, tmp_path), 0.25).errors()["poorly placed"] == 1000


def test_frames_of_a_coil_keep_even_their_faintest_boxes(tmp_path):
    table = cluttered(coil="c", frame=0)
    loaded = saved(table, tmp_path)
    np.testing.assert_allclose(loaded.detections.box, table.detections.box, atol=0.5)
    np.testing.assert_equal(loaded.detections.score, table.detections.score)


def test_a_table_without_detections_can_be_saved(tmp_path):
    assert summarise(saved(table_of(([(0, 0, 9, 9, 0)], [])), tmp_path))["map50"] == 0


@pytest.mark.parametrize("kept", [0, 10, 500])
def test_a_truncated_table_is_named(tmp_path, kept):
    path = tmp_path / "matches.npz"
    cluttered().save(path)
    path.write_bytes(path.read_bytes()[:kept])
    with pytest.raises(BadInput, match="not a readable match table"):
        MatchTable.load(path)


def test_the_size_of_a_batch_changes_nothing(monkeypatch):
    whole = cluttered()
    monkeypatch.setattr(overlap, "PAIRS_PER_BATCH", 7)
    np.testing.assert_equal(cluttered().detections, whole.detections)
