from functools import partial

import numpy as np
import pytest

from bench.leaderboard.statistics import Estimate, interval
from bench.scoring.bootstrap import _weights
from bench.scoring.roc import area, bootstrap_roc, on_roc, recall_at


def by_pairs(scores, positive):
    return (np.sign(scores[positive, None] - scores[~positive]).mean() + 1) / 2


def by_thresholds(scores, positive, share):
    fit = [cut for cut in [*scores, np.inf] if (scores[~positive] >= cut).mean() <= share]
    return (scores[positive] >= min(fit)).mean()


@pytest.mark.parametrize(
    ("measure", "plain"),
    [
        (area, by_pairs),
        *((partial(recall_at, share=s), partial(by_thresholds, share=s)) for s in (0.01, 0.05)),
    ],
)
def test_each_draw_is_the_score_of_its_repeated_groups(measure, plain):
    random = np.random.default_rng(0)
    positive, groups = np.arange(140) >= 100, random.integers(20, size=140)
    scores = (random.normal(size=140) + 1.5 * positive).round(1)
    result = bootstrap_roc(measure, scores, positive, ~positive, groups)
    assert result.value == pytest.approx(plain(scores, positive))
    for draw in range(5):
        rows = np.repeat(np.arange(140), _weights(20)[groups, draw])
        assert result.draws[draw] == pytest.approx(plain(scores[rows], positive[rows]))


def test_a_constant_score_finds_nothing_and_one_sided_data_has_no_score():
    positive, scores = np.arange(200) < 50, np.ones(200)
    assert on_roc(area, scores, positive, ~positive) == 0.5
    assert on_roc(partial(recall_at, share=0.05), scores, positive, ~positive) == 0
    assert on_roc(area, scores, positive & False, ~positive) is None


def test_copies_in_a_group_do_not_narrow_the_interval():
    positive = np.arange(40) % 2 == 0
    scores = np.random.default_rng(0).normal(size=40) + positive

    def width(copies):
        columns = (np.repeat(one, copies) for one in (scores, positive, ~positive, np.arange(40)))
        _, low, high, _ = interval(Estimate([bootstrap_roc(area, *columns)]))
        return high - low

    assert width(6) > 0.8 * width(1) > 0.2


def test_good_images_of_few_groups_give_no_interval():
    positive = np.arange(100) < 50
    groups = np.where(positive, np.arange(100), 100 + np.arange(100) % 3)
    result = interval(Estimate([bootstrap_roc(area, np.arange(100.0), positive, ~positive, groups)]))
    assert result.low is None and "rests on 3" in result.note
