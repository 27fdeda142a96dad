from dataclasses import replace

import numpy as np
import pytest

from bench.scoring import bootstrap
from bench.scoring.bootstrap import bootstrap_detections
from bench.scoring.matching import Predictions, match_predictions
from bench.scoring.metrics import summarise
from bench.tasks.sequence.verdict_table import bootstrap_strips
from tests.support.boxes import table_of
from tests.support.detectors import CLASSES, Detector, World, strip_table


@pytest.fixture(scope="module")
def case():
    rng = np.random.default_rng(0)
    world = World(rng, groups=8)
    found = world.predictions(rng, Detector(1.2))
    found = found._replace(box=found.box + rng.random((len(found.score), 1)) * 3)
    return world.samples, found, match_predictions(world.samples, CLASSES, found, 100)


@pytest.mark.parametrize("metric", ["map50", "map75", "map"])
def test_a_draw_scores_as_a_test_set_with_its_groups_repeated(case, metric, monkeypatch):
    # pycocotools' recall points lie a last bit off the hundredths that the draws use.
    monkeypatch.setattr("bench.scoring.precision.COCO_RECALLS", np.arange(101) / 100)
    samples, found, table = case
    scores = bootstrap_detections(table, metric)
    assert scores[None].value == pytest.approx(summarise(table)[metric])
    group = np.unique(table.images.group, return_inverse=True)[1]
    for draw in range(10):
        images = np.repeat(np.arange(len(samples)), bootstrap._weights(8)[group, draw])
        copy, row = np.nonzero(images[:, None] == found.image)
        repeated = Predictions(copy, found.label[row], found.box[row], found.score[row])
        literal = match_predictions([samples[image] for image in images], CLASSES, repeated, 100)
        assert scores[None].draws[draw] == pytest.approx(summarise(literal)[metric], abs=1e-5)


def test_draws_are_paired_whatever_the_order_of_the_images(case):
    samples, found, table = case
    backwards = match_predictions(
        samples[::-1], CLASSES, found._replace(image=len(samples) - 1 - found.image), 100
    )
    np.testing.assert_equal(
        bootstrap_detections(backwards)[None].draws, bootstrap_detections(table)[None].draws
    )


def test_the_size_of_a_block_changes_nothing(case, monkeypatch):
    whole = bootstrap_detections(case[2])[None].draws
    monkeypatch.setattr(bootstrap, "BLOCK", 3000)
    np.testing.assert_allclose(bootstrap_detections(case[2])[None].draws, whole, atol=1e-6)


def test_only_groups_with_true_boxes_count_as_evidence():
    table = table_of(([(0, 0, 9, 9, 0)], []), ([(0, 0, 9, 9, 0)], []), ([], []), ([], []))
    score = bootstrap_detections(table)[None]
    assert (score.groups, score.effective_groups, np.nanmax(score.draws)) == (2, 2, 0)


def test_strips_are_drawn_by_group_and_scored_by_test_set():
    table = strip_table([1, 1, 0, 0, 1], [0, 0, 1, 1, 2], ["paper"] * 4 + ["aperiodic"])
    scores = bootstrap_strips(table)
    assert set(scores[None].draws) == {0, 0.5, 1}
    assert bootstrap_strips(replace(table, headline="aperiodic"))[None].value == 1
