import numpy as np
import pytest

from bench.core.sequences import Strips, Verdict
from bench.scoring.roc import area_under_roc
from bench.tasks.sequence.verdict_table import StripTable, summarise_strips


def strips(labels, patterns=None):
    marks = patterns and np.array([[mark == "1" for mark in pattern] for pattern in patterns])
    layout = np.zeros((len(labels), 10), np.int64)
    return Strips(
        np.zeros((1, 1, 1), np.uint8), layout, np.array(labels, bool), np.full(len(labels), "a"), marks
    )


def table(scores=(0.9, 0.6, 0.4, 0.7, 0.5, 0.1), **extras):
    tests = {
        "paper": strips([1, 1, 1, 0], ["1010101010", "1000100010", "1100110011", "0000000000"]),
        "aperiodic": strips([1, 0], ["1010101010", "1111100000"]),
    }
    return StripTable.build(tests, [Verdict(score, **extras) for score in scores], "aperiodic")


def test_each_test_is_scored_on_its_own():
    metrics = summarise_strips(table())
    assert metrics["tests"]["paper"] == pytest.approx(
        {
            "strips": 4,
            "accuracy": 1 / 2,
            "precision": 2 / 3,
            "recall": 2 / 3,
            "auc": 1 / 3,
            "counting_accuracy": 1,
        }
    )
    assert metrics["accuracy"] == metrics["tests"]["aperiodic"]["accuracy"] == 1
    assert metrics["tests"]["aperiodic"]["counting_accuracy"] == 0.5


def test_what_is_undefined_is_none():
    metrics = summarise_strips(StripTable.build({"paper": strips([0, 0])}, [Verdict(0.0)] * 2, "paper"))
    assert [
        metrics["tests"]["paper"][name] for name in ("precision", "recall", "auc", "counting_accuracy")
    ] == [None] * 4


def test_auc_counts_pairs_and_halves_ties():
    rng = np.random.default_rng(0)
    labels, scores = rng.random(200) < 0.4, rng.integers(0, 6, 200) / 5
    gaps = scores[labels][:, None] - scores[~labels]
    assert area_under_roc(labels, scores) == pytest.approx((np.sign(gaps).mean() + 1) / 2)


def test_a_saved_table_comes_back_whole(tmp_path):
    saved = table(attention=np.arange(10) / 45, period=3)
    saved.save(tmp_path / "matches.npz")
    loaded = StripTable.load(tmp_path / "matches.npz")
    assert all(np.array_equal(column, vars(loaded)[name]) for name, column in vars(saved).items())
    assert loaded.attention.shape == (6, 10) and loaded.mark_scores.shape == (6, 0)
    assert loaded.only("aperiodic").patterns.tolist() == ["1010101010", "1111100000"]
