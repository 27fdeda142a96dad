import json
from pathlib import Path

import numpy as np
import PIL.Image
import pytest

from bench.cards.models import model_card
from bench.cards.suites import suite_card
from bench.records.schema import Screening
from bench.running.planning.division import departures
from bench.running.planning.recipe import make_recipe
from bench.running.planning.settings import resolve
from bench.running.workspace import Workspace
from tests.support.coco_files import bench
from tests.support.made_up_runs import detector_run
from tests.support.report_tables import lines, tables


def add_clean_images(folder):
    rng = np.random.default_rng(1)
    for split in ("train", "val", "test"):
        for number in range(4):
            image = PIL.Image.fromarray(rng.integers(40, 80, (64, 64), np.uint8))
            image.save(folder / "images" / split / f"sound_{split}{number}.png")
            (folder / "labels" / split / f"sound_{split}{number}.txt").touch()


def test_any_adapter_takes_a_screen_without_training_again_and_predict_repeats_it(project, tmp_path):
    add_clean_images(project.folder / "squares")
    source = project.folder / "adapters" / "toy.py"
    false_alarm = "return Detections(np.array([[0, 0, 9, 9]]), np.array([0.01]), np.array([0]))"
    source.write_text(source.read_text().replace("return Detections.none()", false_alarm))
    assert project.run("--profile", "smoke").exit_code == 0
    assert project.run("--profile", "smoke", "--set", "screen=true").exit_code == 0

    plain, screened = project.runs()
    screening = screened.record.screening
    assert project.fits() == [0] and plain.record.recipe != screened.record.recipe
    assert screening.recall == {"spot": 1} and (screening.area_passed, screening.clean_area_passed) == (
        0.5,
        0,
    )
    assert screened.record.train_seconds == pytest.approx(
        plain.record.train_seconds + screening.train_seconds
    )
    (workspace := Workspace(tmp_path / "next")).adopt(screened)
    assert workspace.read_trained().train_seconds == pytest.approx(plain.record.train_seconds)

    assert bench("predict", screened.folder, "squares/images/test", "--out", "now").exit_code == 0
    before, scored, now = (
        sorted(box["bbox"] for box in json.loads((folder / "predictions.json").read_text()))
        for folder in (plain.folder, screened.folder, Path("now"))
    )
    assert now == scored and len(before) == len(scored) + 4

    refusal = bench("export", screened.folder)
    assert refusal.exit_code == 2 and "--set screen=false" in refusal.output
    (screened.folder / "screen" / "rule.json").unlink()
    assert "damaged or missing" in bench("predict", screened.folder, "squares/images/test").output


@pytest.mark.parametrize(
    ("settings", "reason"),
    [
        (["screen=4"], "true or false"),
        (["screen=true", "screen_recall=95"], "up to 1"),
        (["screen_recall=0.5"], "without screen=true"),
        (["screen=true"], "nothing to skip"),
    ],
)
def test_what_cannot_work_is_refused_before_any_training(project, settings, reason):
    result = project.run(*(part for setting in settings for part in ("--set", setting)))
    assert result.exit_code == 2 and reason in " ".join(result.output.split()) and not project.fits()


def test_a_screen_opens_the_division_and_leaves_the_recipe():
    card, suite = model_card("millnet"), suite_card("csu_steel")
    plain, off, on = (
        resolve(card, suite, "quick", given) for given in ({}, {"screen": False}, {"screen": True})
    )
    assert make_recipe(card, plain) == make_recipe(card, on) and not off.overrides
    assert [bool(departures(card, one, suite, "quick", lambda *_: {})) for one in (off, on)] == [False, True]


@pytest.mark.parametrize(("table", "column"), [("leaderboard", "latency_ms"), ("mill", "latency_p99_ms")])
def test_a_screened_time_is_marked_and_explained(tmp_path, table, column):
    screening = Screening(thresholds={}, recall={}, area_passed=0.3, layout="sheets", train_seconds=9)
    detector_run(tmp_path, "fpn", 0.8, screening=screening, departures={"screen": True})
    (shown,) = tables(tmp_path, table)
    assert "screened" in lines(shown)[0][column].tags
    assert any("Cleaner strip is faster" in note.text for note in shown.notes)


def test_a_recall_changes_nothing_while_the_screen_is_off():
    overrides = {"screen": False, "screen_recall": 0.9}

    assert resolve(model_card("millnet"), suite_card("csu_steel"), "quick", overrides).overrides == {}
