"""`bench line`, with the toy detector."""

import json
import shutil
from pathlib import Path

import PIL.Image
import pytest

from bench import BadInput, load
from bench.core.hashing import hash_files
from bench.records.store import OPERATING_POINT, read_run
from bench.scoring.operating import best_f1_thresholds
from bench.scoring.table import MatchTable
from tests.support.clean_strip import SCALE, answer, line, write_strip
from tests.support.coco_files import bench


@pytest.fixture(scope="module")
def strip(tmp_path_factory):
    return write_strip(tmp_path_factory.mktemp("strip"), 400)


def test_enough_strip_says_yes_and_the_thresholds_become_the_runs(run, strip, tmp_path):
    files, before = hash_files(run), load(run).thresholds
    said = answer(run, strip)
    assert said["meets"] is True and (said["km"], said["km_checked"]) == pytest.approx((8.192, 4.096))
    assert said["false_alarms_per_km"] < said["false_alarms_per_km_high"] <= 3
    assert 0 < said["recall_low"] < said["recall"] < said["recall_high"]
    assert said["rescored"]["false_alarms_per_km"] >= said["false_alarms_per_km"]
    assert said["metres_per_second"] > 1 and said["cores_needed"] == 1
    assert load(run).thresholds == said["thresholds"] != before
    assert files.items() <= hash_files(run).items() and not read_run(run).damaged()
    predicted = bench("predict", run, strip, "--out", tmp_path / "out", "--no-pictures", "--json")
    summary = json.loads(predicted.stdout)
    assert summary["thresholds"] == said["thresholds"] and summary["counts"]["spot"] <= 3 * said["km"]

    assert answer(run, strip / "coil0")["stored"] is False and load(run).thresholds == said["thresholds"]
    assert answer(run, strip / "coil0", "--save")["stored"] is True
    with pytest.warns(UserWarning, match="did not show"):
        load(run)


def test_thresholds_that_find_too_few_replace_none_that_find_enough(run, strip):
    enough, too_few = answer(run, strip), answer(run, strip, "--recall", 0.99)
    assert (enough["stored"], too_few["checks"]["recall"], too_few["stored"]) == (True, False, False)
    assert answer(run, strip, "--recall", 0.99, "--save")["stored"] is True
    with pytest.warns(UserWarning, match="too few defects"):
        load(run)


def test_a_short_strip_cannot_tell_and_says_how_much_to_bring(run, strip):
    said = answer(run, strip / "coil0", "--no-save")
    assert (said["meets"], said["km_needed"]) == (None, 5.9) and not (run / OPERATING_POINT).exists()
    assert "cannot show it; bring 5.9 km" in line(run, "--clean", strip / "coil0", *SCALE).stdout


def test_each_way_to_fail_is_a_no(run, strip, tmp_path):
    slow = answer(run, strip / "coil0", "--mm-per-pixel", 1, speed=500_000)
    assert slow["meets"] is slow["checks"]["speed"] is False
    assert slow["cores_needed"] >= 500_000 / slow["metres_per_second"]
    wetter = answer(run, write_strip(tmp_path / "wetter", 400, brightest=(230, 150)))
    assert wetter["meets"] is wetter["checks"]["false_alarms"] is False
    blinded = answer(run, write_strip(tmp_path / "glare", 400, brightest=(256,), faintest=254))
    assert blinded["checks"] == {"false_alarms": True, "speed": True, "recall": False}
    assert "finds too few" in line(run, "--clean", strip, *SCALE, "--recall", 0.99).stdout


def test_thresholds_that_are_cautious_for_want_of_strip_do_not_fail_the_recall(run, tmp_path):
    said = answer(run, write_strip(tmp_path / "clean", 400, brightest=(256,)))
    assert (said["recall"], said["meets"], said["km_needed"]) == (0, None, 17)
    assert said["checks"] == {"false_alarms": True, "speed": True, "recall": None}


def test_bad_and_repeated_frames_are_no_strip(run, tmp_path):
    clean = write_strip(tmp_path / "clean", 6, coils=1)
    shutil.copytree(clean / "coil0", clean / "copy")
    PIL.Image.new("L", (64, 64)).save(clean / "lamp_off.png")
    said = answer(run, clean)
    assert said["bad_frame_counts"] == {"repeated": 6, "black": 1} and said["frames"] == 6


def test_frames_that_the_run_was_trained_on_are_no_strip(project):
    clean = write_strip(project.folder / "clean", 5, coils=1)
    shutil.copy(clean / "coil0/0.bmp", project.folder / "squares/images/train/sound.bmp")
    (project.folder / "squares/labels/train/sound.txt").touch()
    assert project.run().exit_code == 0
    (run,) = project.runs()
    said = answer(run.folder, clean)
    assert said["bad_frame_counts"] == {"trained on": 1} and said["frames"] == 4
    shutil.rmtree(project.folder / "squares")
    assert "squares was not found here" in answer(run.folder, clean)["notes"][0]


def test_a_read_only_run_is_answered_and_left_alone(run, strip, tmp_path):
    copy = shutil.copytree(run, tmp_path / "copy")
    run.chmod(0o555)
    result = line(run, "--clean", strip, *SCALE, "--json")
    refused = line(run, "--clean", strip, *SCALE, "--save")
    run.chmod(0o755)
    assert "not stored" in result.stderr and not (run / OPERATING_POINT).exists() and refused.exit_code == 2
    (copy / OPERATING_POINT).write_text(result.stdout)
    assert load(copy).thresholds == json.loads(result.stdout)["thresholds"]
    (copy / OPERATING_POINT).write_text(json.dumps(json.loads(result.stdout) | {"run_id": "other"}))
    with pytest.raises(BadInput, match="another run"):
        load(copy)


def test_simulated_strip_leaves_no_file_and_decides_nothing_for_real_steel(run, tmp_path, monkeypatch):
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    monkeypatch.setenv("BENCH_CACHE", str(tmp_path / "cache"))
    result = line(run, "--km", 0.002, "--json", speed=0.01, budget=1e6)
    said = json.loads(result.stdout)
    assert (said["frames"], said["km"], said["simulated"]) == (2, pytest.approx(0.002048), True)
    assert said["checks"]["false_alarms"] is None and not said["meets"] and not said["stored"]
    assert not list(tmp_path.rglob("*.tif"))
    assert "bring 5.9 km of your own" in line(run, "--km", 0.002, speed=0.01).stdout


def test_bad_questions_name_their_cause(run, strip):
    causes = {
        "--speed takes": line(run, speed="nan"),
        "No length of strip": line(run, budget=0),
        "limit of 100": line(run, "--km", 1e9),
        "not both": line(run, "--km", 1, "--clean", strip),
        "--clean DIR": line(run),
        "need a scale": line(run, "--clean", strip),
        "two good frames": line(run, "--clean", strip / "coil0/0.bmp", *SCALE),
    }
    for cause, result in causes.items():
        assert result.exit_code == 2 and cause in result.stderr


def test_a_run_of_version_1_has_its_validation_thresholds_until_line_sets_others(trained, strip, tmp_path):
    stored = Path(__file__).parents[1] / "records/version_1/results/spots/quick/toy-seed0-b4f5d36f"
    run = shutil.copytree(stored, tmp_path / "old")
    assert load(run).thresholds == best_f1_thresholds(MatchTable.load(run / "matches_val.npz"))
    assert answer(run, strip)["thresholds"] == load(run).thresholds
    assert hash_files(stored).items() < hash_files(run).items()
