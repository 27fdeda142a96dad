from datetime import UTC, datetime

import pytest

from bench.leaderboard.boards import build_leaderboard
from bench.records.schema import Hardware, Protocol, Runtime
from bench.records.store import read_runs
from tests.support.made_up_runs import NEU_CLASSES, detector_run, failed_run, scattered

LATER = datetime(2025, 6, 1, tzinfo=UTC)


def boards(folder):
    return build_leaderboard(read_runs(folder)[0])[0]


def test_seeds_form_one_row_with_their_mean(tmp_path):
    runs = [detector_run(tmp_path, "fpn", 0.7, seed=seed) for seed in (2, 0, 1)]
    ((row,),) = [board.rows for board in boards(tmp_path)]
    assert row.seeds == [0, 1, 2]
    for key, metric in ("map50", None), ("map", "map"):
        assert row.interval(metric=metric).value == pytest.approx(
            sum(r.record.metrics[key] for r in runs) / 3
        )
    assert row.interval("crazing").value == pytest.approx(row.mean(lambda r: r.metrics["ap50"]["crazing"]))


@pytest.mark.parametrize(
    "change",
    [
        {"recipe": "other"},
        {"overrides": {"steps": 5}},
        {"imported": True},
        {"runtime": Runtime(name="openvino", precision="int8", requested="openvino-int8")},
    ],
)
def test_runs_that_differ_in_more_than_the_seed_are_rows_of_their_own(tmp_path, change):
    detector_run(tmp_path, "fpn", 0.7)
    detector_run(tmp_path, "fpn", 0.7, seed=1, **change)
    assert [len(board.rows) for board in boards(tmp_path)] == [2]


def test_seeds_from_two_machines_are_one_row_with_a_latency_for_each(tmp_path):
    slow, fast = (Hardware(processor="Abacus", threads=count) for count in (2, 8))
    for seed, machine, ms in ((0, slow, 40), (1, slow, 60), (2, fast, 10), (0, fast, 20)):
        detector_run(tmp_path, "fpn", 0.7, seed=seed, hardware=machine, ms=ms)
    ((row,),) = [board.rows for board in boards(tmp_path)]
    assert (row.seeds, row.latency(slow), row.latency(fast)) == ([0, 1, 2], 50, 15)


def test_seeds_stay_one_row_when_auto_picks_another_precision_for_one(tmp_path):
    for seed, precision in enumerate(("bf16", "fp32")):
        detector_run(tmp_path, "fpn", 0.7, seed=seed, runtime=Runtime(name="openvino", precision=precision))
    assert [row.seeds for board in boards(tmp_path) for row in board.rows] == [[0, 1]]


def test_reference_rows_are_never_seeds_of_the_users_own(tmp_path):
    detector_run(tmp_path / "reference", "fpn", 0.7, created=LATER)
    detector_run(tmp_path, "fpn", 0.7, seed=1)
    (board,) = boards(tmp_path)
    assert {row.reference: row.seeds for row in board.rows} == {False: [1], True: [0]}


@pytest.mark.parametrize(
    "change",
    [
        {"profile": "standard"},
        {"protocol": Protocol(data="x", split="", classes=NEU_CLASSES, scoring={"ious": []})},
    ],
)
def test_a_board_holds_one_protocol_and_one_profile(tmp_path, change):
    detector_run(tmp_path, "fpn", 0.7)
    detector_run(tmp_path, "ssd", 0.7, **change)
    assert [len(board.rows) for board in boards(tmp_path)] == [1, 1]


def test_a_seed_that_was_run_twice_counts_once(tmp_path):
    detector_run(tmp_path, "fpn", 0.9)
    newer = detector_run(tmp_path, "fpn", 0.4, created=LATER)
    assert [run.folder for run in boards(tmp_path)[0].rows[0].runs] == [newer.folder]


def test_a_failure_shows_until_its_seed_succeeds(tmp_path):
    for seed in 0, 1:
        failed_run(tmp_path, "fpn", "out of memory", seed=seed)
    detector_run(tmp_path, "fpn", 0.7, created=LATER)
    (board,) = boards(tmp_path)
    assert [(row.ok, row.seeds) for row in board.rows] == [(True, [0]), (False, [1])]
    assert list(board.ranking().ranks) == [board.rows[0]]


@pytest.mark.parametrize(
    ("fields", "why"),
    [({"profile": "smoke"}, "never ranked"), ({"samples": scattered(images=4)}, "Too few groups")],
)
def test_a_board_without_ranks_says_why(tmp_path, fields, why):
    for model, skill in ("fpn", 0.9), ("ssd", 0.2):
        detector_run(tmp_path, model, skill, **fields)
    ranks, note, _ = boards(tmp_path)[0].ranking()
    assert not ranks
    assert why in note


def test_a_damaged_match_table_is_named_and_the_rest_stand(tmp_path):
    detector_run(tmp_path, "fpn", 0.7)
    broken = detector_run(tmp_path, "fpn", 0.7, seed=1).folder
    (broken / "matches.npz").write_text("half a file")
    (board,), (damaged,) = build_leaderboard(read_runs(tmp_path)[0])
    assert (board.rows[0].seeds, damaged.folder) == ([0], broken)
