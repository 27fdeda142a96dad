import json

import pytest

from bench.records.commands import repeating_command
from bench.records.publishing import publish
from bench.tasks.detection.corruptions import CORRUPTIONS
from bench.tasks.detection.operating_point import LINE, operating_point
from tests.support.clean_strip import answer, write_strip
from tests.support.coco_files import bench


def reported(results):
    return json.loads(bench("report", "--results", results, "--json").stdout)


def test_it_is_added_to_a_finished_run_and_no_later_command_loses_it(project):
    assert project.run().exit_code == 0
    (plain,) = project.runs()
    clean = write_strip(project.folder / "clean", 4, coils=1)
    thresholds = answer(plain.folder, clean)["thresholds"]
    assert "score: already trained" in project.run("--robustness", "--dry-run").stdout

    result = project.run("--robustness")
    assert result.exit_code == 0 and "Dimming" in result.stdout
    (run,) = project.runs()
    assert (run.folder, run.record.latency_ms) == (plain.folder, plain.record.latency_ms)
    assert run.record.corruptions == list(CORRUPTIONS) and not run.damaged()
    assert operating_point(run)[:2] == (thresholds, LINE)
    assert repeating_command(run.record).endswith("--robustness")

    (row,) = reported(project.results)
    dimming, stretch = row["robustness"]["dimming"], row["robustness"]["stretch"]
    assert dimming["score"] == pytest.approx(run.record.evaluations["test_dimming"].metrics["map50"])
    assert dimming["low"] < dimming["delta"] < dimming["high"] and dimming["delta"] < -0.2
    assert abs(stretch["delta"]) < 0.05  # The true boxes stretch with the image.

    for options in [], ["--robustness"]:
        assert "finished earlier" in project.run(*options).stderr
    run.table().unlink()
    assert project.run().exit_code == 0
    assert reported(project.results)[0]["robustness"] == row["robustness"] and project.fits() == [0]

    publish(project.results, project.folder / "public")
    assert reported(project.folder / "public")[0]["robustness"] == row["robustness"]


def test_a_failure_under_it_harms_no_finished_run(project):
    project.add_model("toy", fault="nan")
    project.lift("nan")
    assert project.run().exit_code == 0
    (project.notes_folder / "nan").touch()
    assert project.run("--robustness").exit_code == 1
    assert project.run().exit_code == 0
    assert [record.status for record in project.records()] == ["ok"]


def test_weights_that_score_otherwise_now_give_a_new_run_in_the_same_row(project):
    assert project.run().exit_code == 0
    (plain,) = project.runs()
    content = json.loads((plain.folder / "record.json").read_text())
    content["evaluations"]["test"]["metrics"]["map50"] -= 0.01
    content["metrics"]["map50"] -= 0.01
    (plain.folder / "record.json").write_text(json.dumps(content))
    assert project.run("--robustness").exit_code == 0
    assert [bool(record.corruptions) for record in project.records()] == [False, True]
    (row,) = reported(project.results)
    assert row["robustness"]["clean"] == row["map50"]


def test_a_task_without_corruptions_says_so(tmp_path):
    result = bench("run", "--suite", "periodic", "--robustness", "--out", tmp_path)
    assert result.exit_code == 2 and "does not apply to the sequence task" in result.stderr
