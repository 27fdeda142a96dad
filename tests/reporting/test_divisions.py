"""Which rows are ranked as one, and where a row of one seed gets its training noise."""

import json
import re
from datetime import UTC, datetime

import pytest

import bench
from bench.records.schema import Evaluation, ModelSummary, Runtime
from bench.records.store import write_record
from tests.support.coco_files import bench_json
from tests.support.made_up_runs import detector_run, seeded_row
from tests.support.report_tables import by_model, lines, notes, tables

ONE_CLASS = {"classes": ("dent",)}


def rows(report, results):
    return json.loads(report(results, "--json").stdout)


def test_an_open_row_is_marked_with_what_differs_and_never_displaces_the_closed_row(tmp_path, report):
    seeded_row(tmp_path, "fpn", 0.8)
    detector_run(tmp_path, "ssd", 0.2)
    longer = {"overrides": {"steps": 9000}, "grid": ["steps"], "departures": {"steps": 9000, "tta": True}}
    detector_run(tmp_path, "ssd", 1.0, **longer)
    assert [
        (row["model"], row["division"], row["rank"], row["rank_worst"]) for row in rows(report, tmp_path)
    ] == [
        ("ssd", "open", 1, 1),
        ("fpn", "closed", 1, 1),
        ("ssd", "closed", 2, 2),
    ]
    (table,) = tables(tmp_path)
    assert [block.title.split(",")[0] for block in table.blocks[:2]] == ["Closed division", "Open division"]
    assert lines(table)[2]["model"].tags == ("open", "changed", "steps=9000", "tta=true")
    assert lines(table)[0]["map50"].best
    base, changed = lines(tables(tmp_path, "ablation")[0])
    assert "base" in base["model"].tags and "open" in changed["model"].tags


def test_rows_with_different_starts_are_ranked_apart(tmp_path):
    starts = {"a": (True, "ImageNet"), "b": (True, "ImageNet"), "c": (True, "COCO"), "d": (False, "")}
    for model, (pretrained, source) in (starts | {"e": (None, "")}).items():
        about = ModelSummary(title=model, pretrained=pretrained, pretrained_on=source)
        detector_run(tmp_path, model, 0.7, about=about, profile="standard", **ONE_CLASS)
    (table,) = tables(tmp_path)
    assert [(re.split("[,.] ", block.title)[1], len(block.lines)) for block in table.blocks] == [
        ("pretrained on ImageNet", 2),
        ("pretrained on COCO", 1),
        ("random start", 1),
        ("start unknown", 1),
    ]


def test_a_board_of_open_rows_says_so_once(tmp_path):
    for model in "fpn", "ssd":
        detector_run(tmp_path, model, 0.7, departures=None, **ONE_CLASS)
    (table,) = tables(tmp_path)
    (block,) = table.blocks
    assert block.title == "Open division, pretrained on ImageNet. Intervals cover the test set only"
    assert [line["model"].tags for line in lines(table)] == [(), ()]


def test_a_closed_row_borrows_from_closed_rows_and_an_open_row_from_all(tmp_path, report):
    def widths():
        found = rows(report, tmp_path)
        return {row["model"]: (row["high"] - row["low"], row["training_noise"]) for row in found}

    detector_run(tmp_path, "closed", 0.7, **ONE_CLASS)
    detector_run(tmp_path, "open", 0.7, departures=None, **ONE_CLASS)
    assert widths()["closed"][1] is None
    seeded_row(tmp_path, "steady", 0.9, **ONE_CLASS)
    before = widths()
    assert (before["closed"][1], before["steady"][1]) == ("borrowed", "own")
    for seed, skill in enumerate((0.1, 0.5, 0.9)):
        detector_run(tmp_path, "erratic", skill, seed=seed, departures={"steps": 5}, **ONE_CLASS)
    after = widths()
    assert after["closed"] == pytest.approx(before["closed"]) and after["open"][0] > 2 * before["open"][0]


def test_a_time_from_another_runtime_is_marked(tmp_path):
    for model in "fpn", "cfpn":
        detector_run(tmp_path, model, 0.7, **ONE_CLASS)
    detector_run(tmp_path, "ssd", 0.7, runtime=Runtime(name="openvino", precision="int8"), **ONE_CLASS)
    (table,) = tables(tmp_path)
    marks = {model: line["latency_ms"].tags for model, line in by_model(table).items()}
    assert marks == {"fpn": (), "cfpn": (), "ssd": ("openvino int8",)}
    assert "with torch fp32" in notes(table)


def test_variations_and_seeds_that_differ_in_precision_say_so(tmp_path, report):
    fp32, int8 = (Runtime(name="openvino", precision=one, requested="auto") for one in ("fp32", "int8"))
    detector_run(tmp_path, "fpn", 0.7, runtime=fp32, **ONE_CLASS)
    detector_run(tmp_path, "fpn", 0.6, runtime=fp32, overrides={"rate": 2}, **ONE_CLASS)
    assert "precision" not in notes(tables(tmp_path, "ablation")[0])
    detector_run(tmp_path, "fpn", 0.6, runtime=int8, overrides={"rate": 2}, seed=1, **ONE_CLASS)
    (table,) = tables(tmp_path, "ablation")
    assert [line["model"].tags[-1] for line in lines(table)] == ["fp32", "fp32, int8"]
    assert "int8 may cost" in notes(table)
    assert {row["runtime_precision"] for row in rows(report, tmp_path)} == {"fp32", "fp32, int8"}


def test_a_setting_that_tells_rows_apart_and_leaves_the_recipe_is_shown_once(tmp_path):
    for rate in 1, 2:
        changed = {"overrides": {"steps": 2, "rate": rate}, "departures": {"steps": 2}}
        detector_run(tmp_path, "fpn", 1 / rate, **changed, **ONE_CLASS)
    assert lines(tables(tmp_path)[0])[0]["model"].tags == ("changed", "steps=2 rate=1")


def test_of_a_grid_only_the_best_on_validation_is_shown_and_tests_a_claim(tmp_path):
    detector_run(tmp_path, "fpn", 0.6)
    for rate, skill, validation in (1, 0.9, 0.5), (2, 0.3, 0.6):
        run = detector_run(tmp_path, "cfpn", skill, overrides={"rate": rate}, grid=["rate"])
        run.record.evaluations["val"] = Evaluation(metrics={"map50": validation})
        write_record(run.record, run.folder)
    assert [line["model"].key for line in lines(tables(tmp_path)[0])] == ["fpn", "cfpn"]
    assert lines(tables(tmp_path, "claims")[0])[0]["measured"].value < 0


def validated(results, model, validation, **fields):
    run = detector_run(results, model, 0.7, **ONE_CLASS, **fields)
    run.record.evaluations["val"] = Evaluation(metrics={"map50": validation})
    write_record(run.record, run.folder)


def test_a_grid_takes_in_a_point_that_was_run_before_it_and_no_other_experiment(tmp_path):
    validated(tmp_path, "fpn", 0.5)
    validated(tmp_path, "fpn", 0.6, overrides={"rate": 2}, grid=["rate"])
    validated(tmp_path, "fpn", 0.9, overrides={"channels": 8})
    shown = {line["model"].tags for line in lines(tables(tmp_path)[0])}
    assert shown == {("changed", "rate=2"), ("changed", "channels=8")}


@pytest.mark.parametrize("edit", [{"own_source": "mended"}, {"revision": 2}, {}])
def test_runs_from_before_an_edit_neither_win_a_grid_nor_are_its_base(tmp_path, edit):
    validated(tmp_path / "old", "fpn", 0.8)
    validated(tmp_path / "old", "fpn", 0.9, overrides={"rate": 2}, grid=["rate"])
    edited = {"recipe": "edited", "created": datetime(2025, 2, 1, tzinfo=UTC), **edit}
    validated(tmp_path, "fpn", 0.5, **edited)
    if not edit:  # Only the card changed, which shows at the points that were run again.
        validated(tmp_path, "fpn", 0.4, overrides={"rate": 2}, grid=["rate"], **edited)

    assert len(lines(tables(tmp_path)[0])) == 1
    marks = {line["validation"].value: line["model"].tags for line in lines(tables(tmp_path, "ablation")[0])}
    assert (marks[0.5], marks[0.8], marks[0.9]) == (("base", "chosen"), ("outdated",), ("outdated",))
    assert [row["validation"] for row in bench_json("report", "--results", tmp_path) if row["rank"]] == [0.5]


def test_the_api_tells_apart_the_runs_that_may_not_be_averaged(tmp_path):
    seeded_row(tmp_path, "fpn", 0.7, seeds=2, **ONE_CLASS)
    detector_run(tmp_path, "fpn", 0.3, overrides={"train_share": 0.1}, **ONE_CLASS)
    table = bench.results(tmp_path)
    assert (table["recipe"].nunique(), sorted(table["row"].value_counts())) == (1, [1, 2])


def test_compare_takes_the_best_on_validation_from_a_grid_without_the_cards_own_row(tmp_path):
    detector_run(tmp_path, "ssd", 0.7, **ONE_CLASS)
    for day, validation in (1, 0.6), (2, 0.5):
        created = datetime(2025, 2, day, tzinfo=UTC)
        validated(tmp_path, "fpn", validation, overrides={"rate": day}, grid=["rate"], created=created)
    command = "compare", "fpn", "ssd", "--suite", "neu_det", "--results", tmp_path
    assert bench_json(*command)["a"]["overrides"] == {"rate": 1}
    validated(tmp_path, "fpn", 0.1, grid=["rate"])
    assert bench_json(*command)["a"]["overrides"] == {}


@pytest.mark.parametrize(("folder", "closed"), [("old", {"ssd"}), ("reference", {"fpn", "cfpn"})])
def test_runs_of_two_recipes_are_never_one_closed_board(tmp_path, report, folder, closed):
    for model, rate in ("fpn", 0.001), ("cfpn", 0.003):
        settings = {"steps": 1000, "learning_rate": rate, "channels": len(model)}
        detector_run(tmp_path / folder, model, 0.7, settings=settings, **ONE_CLASS)
    later = datetime(2025, 6, 1, tzinfo=UTC)
    detector_run(tmp_path, "ssd", 0.9, settings={"steps": 9000}, created=later, **ONE_CLASS)

    found = rows(report, tmp_path)
    assert {row["model"] for row in found if row["division"] == "closed"} == closed
    assert {key for row in found for key in row["departures"]} == {"steps"}
    compared = bench_json("compare", "fpn", "ssd", "--suite", "neu_det", "--results", tmp_path)
    assert "open division: steps=" in compared["differences"][0]


def test_a_row_with_fewer_labels_is_open(tmp_path, report):
    detector_run(tmp_path, "fpn", 0.9, **ONE_CLASS)
    detector_run(tmp_path, "ssd", 0.5, overrides={"train_share": 0.1}, **ONE_CLASS)
    assert [(row["division"], row["departures"]) for row in rows(report, tmp_path)] == [
        ("closed", {}),
        ("open", {"train_share": 0.1}),
    ]
