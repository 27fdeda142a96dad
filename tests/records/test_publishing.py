import re

import numpy as np
import pytest
import typer

from bench.core.detection import Detections, Sample
from bench.leaderboard.rows import build_rows
from bench.records.publishing import publish
from bench.records.reference import REFERENCE_RUNS
from bench.records.schema import DataSummary
from bench.records.store import RECORD, read_runs
from bench.scoring.diagnosis import ALARM_KINDS, Diagnosis
from bench.scoring.matching import match
from bench.scoring.metrics import summarise
from bench.scoring.table import MatchTable
from bench.tasks.detection.operating_point import operating_point
from tests.support.made_up_runs import coils, detector_run


def test_a_published_table_loses_the_labels_places_and_nothing_else(tmp_path):
    run = detector_run(tmp_path / "own", "fpn", 0.6)
    publish(tmp_path / "own", tmp_path / "public")
    (copy,), _ = read_runs(tmp_path / "public")
    whole, public = (MatchTable.load(each.table()) for each in (run, copy))
    assert whole.truths.box[:, :2].any() and not public.truths.box[:, :2].any()
    assert summarise(public, None) == summarise(whole, None)
    assert set(public.truths.box[:, 2:].ravel()) == {16, 128}
    point = operating_point(copy).by_label
    assert Diagnosis(public, point).errors() == Diagnosis(whole, point).errors()
    alarms = Diagnosis(whole, point).alarms
    np.testing.assert_allclose(public.detections.box[alarms], whole.detections.box[alarms], atol=0.125)
    assert not public.detections.box[~alarms].any()
    assert not MatchTable.load(copy.table("val")).detections.box.any()


def test_a_box_on_the_border_of_two_sizes_stays_in_both(tmp_path):
    true = np.float32([[0, 0, 16, 64], [0, 100, 96, 196], [100, 0, 131, 33]])
    sample = Sample("a", tmp_path, 200, 200, true, np.zeros(3, np.int64), "a")
    whole = match([sample], ("a",), [Detections(true[:2], np.float32([0.9, 0.8]), sample.labels[:2])], 100)
    assert summarise(whole.without_places().without_places()) == summarise(whole)


def test_errors_are_the_same_without_places(tmp_path):
    true = np.float32([[10, 10, 30, 30], [50, 50, 70, 70]])
    sample = Sample("a", tmp_path, 100, 100, true, np.array([0, 1]), "a")
    boxes = np.float32([true[0], true[0], true[1], [20, 20, 35, 35], [80, 0, 99, 20]])
    found = Detections(boxes, np.linspace(0.9, 0.5, 5), np.zeros(5, np.int64))
    whole = match([sample], ("a", "b"), [found], 100)
    whole.without_places().save(tmp_path / "matches.npz")
    after = Diagnosis(MatchTable.load(tmp_path / "matches.npz"), 0.1)
    assert after.errors() == dict.fromkeys((*ALARM_KINDS, "missed"), 1)
    np.testing.assert_array_equal(after.confusion(), Diagnosis(whole, 0.1).confusion())


def test_the_reference_runs_hold_no_labels_of_real_data():
    runs, damaged = read_runs(REFERENCE_RUNS)
    real = [run for run in runs if run.record.task == "detection" and not run.record.dataset.simulated]
    assert real and not damaged
    for path in (path for run in real for path in run.folder.glob("*.npz")):
        assert not MatchTable.load(path).truths.box[:, :2].any()


def test_the_reference_stays_small_enough_to_ship():
    files = [path for path in REFERENCE_RUNS.rglob("*") if path.is_file()]
    assert 0 < sum(path.stat().st_size for path in files) < 30e6


def test_nothing_is_published_from_a_folder_that_is_empty_or_damaged(tmp_path):
    own, public = tmp_path / "own", tmp_path / "public"
    with pytest.raises(typer.BadParameter, match="no runs"):
        publish(own, public)
    detector_run(own, "fpn", 0.6)
    (detector_run(own, "ssd", 0.6).folder / RECORD).write_text("{")
    with pytest.raises(typer.BadParameter, match="ssd"):
        publish(own, public)
    assert not public.exists()


def test_the_users_names_and_paths_stay_home_and_intervals_do_not_move(tmp_path):
    data = DataSummary(name="line2", source=str(tmp_path / "line2"))
    run = detector_run(
        tmp_path / "own", "fpn", 0.6, coils(), dataset=data, command=f"bench run --data {data.source}"
    )
    for folder, images in (("public", False), ("named", True)):
        publish(tmp_path / "own", tmp_path / folder, images)
        publish(tmp_path / "own", tmp_path / folder, images)
        (copy,), _ = read_runs(tmp_path / folder)
        table = MatchTable.load(copy.table())
        assert [
            any(map(re.compile("png|coil").search, column))
            for column in (table.images.name, table.images.group, table.images.coil)
        ] == [images] * 3
        assert tmp_path.name not in (copy.folder / RECORD).read_text()
        assert not copy.damaged()
        assert build_rows([copy])[0][0].interval() == build_rows([run])[0][0].interval()


def test_publishing_follows_no_link_and_replaces_no_run(tmp_path):
    run, secret = (detector_run(tmp_path / folder, "fpn", 0.6) for folder in ("own", "secret"))
    with pytest.raises(typer.BadParameter, match="no published copy"):
        publish(tmp_path / "own", tmp_path / "own")
    run.table().unlink()
    run.table().symlink_to(secret.table())
    with pytest.raises(typer.BadParameter, match="leads out"):
        publish(tmp_path / "own", tmp_path / "public")
    assert not (tmp_path / "public").exists()
