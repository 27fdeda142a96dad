import csv
import json
import shutil
from pathlib import Path

import numpy as np
import PIL.Image
import pytest
from typer.testing import CliRunner

from bench.cli import app
from bench.scoring.predictions import read_predictions
from tests.support.coco_files import bench

HEIGHT, PERIOD = 200, 230


@pytest.fixture
def predict(trained, tmp_path):
    def run(*arguments, out=tmp_path / "out", run=trained.results):
        words = ["predict", run, *arguments, *(["--out", out] if out else [])]
        return CliRunner().invoke(app, list(map(str, words)), catch_exceptions=False)

    return run


@pytest.fixture
def coil(tmp_path):
    """Frames 1 to 14, with a square every 230 rows. The one in frame 7 is faint."""
    strip = np.full((14 * HEIGHT, 120), 60, np.uint8)
    for turn, top in enumerate(range(5, len(strip), PERIOD)):
        strip[top : top + 4, 40:50] = 200 if turn == 6 else 255
    (tmp_path / "coil").mkdir()
    for number, frame in enumerate(np.split(strip, 14), 1):
        PIL.Image.fromarray(frame).save(tmp_path / "coil" / f"frame_{number}.png")
    return tmp_path / "coil"


def boxes(out):
    with (out / "boxes.csv").open() as file:
        return list(csv.DictReader(file))


def test_it_repeats_the_predictions_of_the_run(predict, trained, tmp_path):
    images = trained.folder / "squares/images/test"
    before = sorted(images.iterdir())
    assert predict(images, "--threshold", 0).exit_code == 0
    scored = read_predictions(trained.runs()[0].folder / "predictions.json")
    for name in "predictions.json", "boxes.csv":
        again = read_predictions(tmp_path / "out" / name)
        assert list(again.images.keys) == [Path(key).name for key in scored.images.keys]
        assert np.array_equal(again.boxes, scored.boxes) and len(again.boxes)
    assert len(list((tmp_path / "out/pictures").iterdir())) == len(before)
    assert sorted(images.iterdir()) == before
    assert not (tmp_path / "out/coil_maps").exists()


def test_an_unreadable_or_absent_frame_keeps_its_place(predict, coil, tmp_path):
    (coil / "frame_3.png").write_bytes(b"not a picture")
    (coil / "frame_11.png").unlink()
    result = predict(coil, "--mm-per-pixel", "2x0.5", "--json")
    summary = json.loads(result.stdout)
    assert result.exit_code == 1 and "frame_3.png" in result.stderr
    assert list(summary["unreadable"]) == ["frame_3.png"]
    (series,) = summary["series"]
    assert (series["period_mm"], series["across_mm"], series["marks"], series["turns"]) == (460, 22.5, 11, 13)
    assert PIL.Image.open(tmp_path / "out/coil_maps/frame.png").width > 1000
    assert float(boxes(tmp_path / "out")[-1]["along_mm"]) == 2 * (7 + 12 * PERIOD)


def test_bench_periods_finds_in_its_output_what_it_found(predict, coil, tmp_path):
    summary = json.loads(predict(coil, "--mm-per-pixel", "2x0.5", "--no-pictures", "--json").stdout)
    for given in "out", "out/boxes.csv":
        result = bench("periods", tmp_path / given, "--json")
        assert json.loads(result.stdout) == summary["series"] != [] and "--frame-length" not in result.stderr


def test_a_faint_mark_in_a_series_is_listed_and_drawn(predict, coil, tmp_path):
    predict(coil, "--threshold", 0, out=tmp_path / "all")
    scores = sorted(float(row["score"]) for row in boxes(tmp_path / "all"))
    between = (scores[0] + scores[1]) / 2
    predict(coil, "--threshold", between, out=tmp_path / "plain")
    predict(coil, "--threshold", between, "--mm-per-pixel", 1)
    assert (len(boxes(tmp_path / "plain")), len(boxes(tmp_path / "out"))) == (12, 13)
    colour = [
        np.ptp(np.array(PIL.Image.open(tmp_path / out / "pictures/frame_7.png.jpg")), axis=2).max()
        for out in ("plain", "out")
    ]
    assert colour[0] < 5 and colour[1] > 100


def test_frames_named_by_time_need_one_coil(predict, coil, tmp_path):
    for number in range(1, 15):
        (coil / f"frame_{number}.png").rename(coil / f"t{1700 + 97 * number + number % 3}.png")
    result = predict(coil, "--mm-per-pixel", 1, "--json", out=tmp_path / "first")
    assert json.loads(result.stdout)["coils"] == {} and "--one-coil" in result.stderr
    result = predict(coil, "--mm-per-pixel", 1, "--one-coil", "--no-pictures", "--json")
    assert json.loads(result.stdout)["series"][0]["period_mm"] == PERIOD
    assert not (tmp_path / "out/pictures").exists()


def test_equal_names_in_two_folders_stay_apart(predict, coil, tmp_path):
    shutil.copytree(coil, tmp_path / "=other")
    summary = json.loads(predict(coil, tmp_path / "=other", coil, "--mm-per-pixel", 1, "--json").stdout)
    assert summary["images"] == 28 and list(summary["coils"]) == ["=other/frame", "coil/frame"]
    assert boxes(tmp_path / "out")[0]["image"] == "'=other/frame_1.png"


def test_it_overwrites_nothing_and_keeps_out_of_the_inputs(predict, coil, trained, tmp_path):
    (tmp_path / "link").symlink_to(coil)
    for images, out in (
        (coil, coil),
        (coil, coil / "sub"),
        (coil, tmp_path / "link"),
        (coil / "frame_1.png", coil),
    ):
        result = predict(images, out=out)
        assert result.exit_code == 2 and "among the input images" in result.stderr
    assert len(list(coil.iterdir())) == 14
    assert predict(coil).exit_code == 0
    assert "would be overwritten" in predict(coil).stderr
    assert [predict(coil, out=None).stdout.split()[-1] for _ in range(2)] == ["predictions", "predictions-2"]


def test_bad_input_names_its_cause(predict, coil, tmp_path):
    (tmp_path / "empty").mkdir()
    (tmp_path / "broken.png").touch()
    causes = {
        "does not exist": predict(tmp_path / "absent.png"),
        "holds no JPEG": predict(tmp_path / "empty"),
        "None of the images": predict(tmp_path / "broken.png"),
        "is not a run": predict(coil, run=tmp_path / "empty"),
        "ALONGxACROSS": predict(coil, "--mm-per-pixel", "1.0,0.5"),
        "needs a scale": predict(coil, "--one-coil"),
    }
    for cause, result in causes.items():
        assert result.exit_code == 2 and cause in result.stderr
    assert not (tmp_path / "out").exists()


def test_bad_frames_are_named_and_counted_and_the_rest_are_inspected(predict, coil, tmp_path):
    for number, level in (2, 0), (3, 255), (4, 6):
        PIL.Image.new("L", (120, HEIGHT), level).save(coil / f"frame_{number}.png")
    (coil / "frame_5.png").write_bytes(b"")
    result = predict(coil, "--json")
    summary = json.loads(result.stdout)
    assert result.exit_code == 1 and summary["counts"] == {"spot": 9}
    assert summary["bad_frame_counts"] == {"black": 2, "white": 1, "unreadable": 1}
    assert all(f"frame_{number}.png" in result.stderr for number in range(2, 6))
    assert "1 black" in predict(coil / "frame_2.png", out=tmp_path / "one").stdout
    assert predict(coil / "frame_2.png", "--no-check-frames", out=tmp_path / "dark").exit_code == 0


def test_a_scratch_through_four_frames_is_one_defect(predict, tmp_path):
    strip = np.full((6 * HEIGHT, 120), 60, np.uint8)
    strip[150:700, 40:44] = strip[1050:1060, 40:44] = 255
    (tmp_path / "coil").mkdir()
    for number, frame in enumerate(np.split(strip, 6)):
        PIL.Image.fromarray(frame).save(tmp_path / "coil" / f"{number}.png")
    summary = json.loads(predict(tmp_path / "coil", "--mm-per-pixel", 2, "--json").stdout)
    assert (summary["counts"], summary["boxes"], summary["series"]) == ({"spot": 2}, {"spot": 5}, [])
    with (tmp_path / "out/defects.csv").open() as file:
        found = [(row["image"], row["frames"], row["length_mm"]) for row in csv.DictReader(file)]
    assert found == [("0.png", "4", "1100.0"), ("5.png", "1", "20.0")]
