"""What makes a job train again, what only scores it again, and what costs nothing."""

import os
import shutil
import subprocess
import sys

import pytest

from bench.core.folders import PACKAGE
from tests.support.coco_files import refusal
from tests.support.project import result_of


def test_a_comment_in_every_file_of_ours_trains_nothing(project, tmp_path):
    project.run()
    edited = tmp_path / "edited"
    for name in ("bench", "adapters", "datasets"):
        shutil.copytree(PACKAGE.parent / name, edited / name, ignore=shutil.ignore_patterns("*.pyc"))
    for path in edited.rglob("*"):
        if path.suffix in (".py", ".toml", ".yaml"):
            path.write_text(path.read_text() + "# A comment.\n")

    command = [sys.executable, "-m", "bench", *project.arguments("--seeds", "0,1")]
    subprocess.run(command, env=os.environ | {"PYTHONPATH": str(edited)}, check=True)

    first, second = project.records()
    assert (len(project.fits()), first.recipe) == (2, second.recipe)
    assert first.source_hash != second.source_hash
    assert "numpy" in second.versions


@pytest.mark.parametrize(
    ("file", "addition"),
    [("spots.toml", "extra_ious = [0.33]\n"), ("squares/labels/test/test0.txt", "0 .9 .9 .1 .1\n")],
)
def test_another_scoring_rule_or_test_label_only_scores(project, file, addition):
    project.run()
    with (project.folder / file).open("a") as changed:
        changed.write(addition)
    project.run()

    first, second = project.records()
    assert (project.fits(), first.training_key) == ([0], second.training_key)
    assert first.protocol != second.protocol and first.metrics != second.metrics
    assert list(second.evaluations) == ["val", "test"]


@pytest.mark.parametrize(
    ("files", "fits"), [(["matches.npz"], 1), (["matches_val.npz"], 1), (["model/threshold.json"], 2)]
)
def test_damaged_work_is_done_again(project, files, fits):
    project.run()
    (whole,) = project.runs()
    before = result_of(whole)
    for file in files:
        (whole.folder / file).write_bytes((whole.folder / file).read_bytes()[:4])
    project.run()

    (mended,) = project.runs()
    assert (len(project.fits()), result_of(mended), mended.damaged()) == (fits, before, [])


def test_a_missing_table_is_scored_again_and_deleted_weights_cost_nothing(project):
    project.run()
    project.runs()[0].table("val").unlink()
    project.run()
    (run,) = project.runs()
    shutil.rmtree(run.folder / "model")

    assert run.table("val").exists() and "finished earlier" in project.run().stderr
    assert project.fits() == [0]


def test_a_setting_that_moves_into_the_card_keeps_its_weights_and_its_row(project):
    project.run("--set", "rate=0.3")
    project.add_model("toy", rate=0.3)
    project.run("--seeds", "0,1")

    assert len(project.fits()) == 2
    assert [record.seed for record in project.records() if not record.overrides] == [0, 1]


def test_an_adapters_own_damaged_checkpoint_is_named(project):
    project.add_model("toy", fault="raise")
    project.run()
    project.lift("raise")
    (checkpoint,) = project.results.glob(".unfinished/*/checkpoints/state.json")
    checkpoint.write_text("[4, 1")

    cause = project.run().stderr

    assert "state.json" in cause and str(checkpoint.parent.relative_to(project.results)) in cause


def test_no_command_writes_into_the_data_set(project):
    before = sorted((project.folder / "squares").rglob("*"))
    assert "inside the data set" in project.run("--out", "squares/results").stderr
    project.run()
    for command in (
        ["predict", "results", "squares/images/test", "--out"],
        ["report", "--csv", "--out"],
        ["gate", "--baseline", "results", "--floor", 5, "--junit"],
        ["export", "results", "--out"],
    ):
        assert "inside the data set" in refusal(*command, "squares/new")
    assert sorted((project.folder / "squares").rglob("*")) == before


def test_a_folder_that_was_refused_as_data_can_still_take_results(project):
    (project.folder / "share").mkdir()
    assert project.run("--data", "share").exit_code == 2
    assert project.run("--out", "share/results").exit_code == 0
