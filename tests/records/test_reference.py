"""The reference runs, as a user who installed a wheel meets them."""

import json
import shutil

import pytest
from typer.testing import CliRunner

import bench
from bench.cli import app
from bench.records import reference
from tests.support.made_up_runs import detector_run


@pytest.fixture(scope="module")
def shipped(tmp_path_factory):
    folder = tmp_path_factory.mktemp("site") / "results" / "reference"
    made = tmp_path_factory.mktemp("made")
    for model, suite in (("fpn", "neu_det"), ("ssd", "neu_det"), ("fpn", "deeppcb")):
        detector_run(made, model, 0.6, suite=suite)
    return shutil.copytree(made, folder)


@pytest.fixture(autouse=True)
def elsewhere(shipped, tmp_path, monkeypatch):
    for module in ("bench.records.reference", "bench.reporting.report"):
        monkeypatch.setattr(f"{module}.REFERENCE_RUNS", shipped)
    monkeypatch.chdir(tmp_path)


def answer(*arguments):
    done = CliRunner().invoke(app, [*arguments, "--json"], catch_exceptions=False)
    assert done.exit_code == 0, done.output
    return json.loads(done.stdout)


def rows(*options):
    """How many are the reference's, and how many the user's."""
    marks = [row["reference"] for row in answer("report", *options)]
    return marks.count(True), marks.count(False)


def test_an_empty_folder_shows_the_reference_under_paths_that_work():
    assert CliRunner().invoke(app, ["report", "--html"]).exit_code == 0
    assert (reference.RESULTS / "report.html").is_file()
    assert rows() == rows("--results", "results/reference") == (3, 0)
    (place,) = answer("report")[0]["runs"]
    assert place.startswith("results/reference/") and rows("--results", place) == (1, 0)
    assert bench.results().reference.tolist() == [True] * 3
    assert answer("compare", "fpn", "ssd", "--suite", "neu_det")["a"]["reference"]


def test_it_joins_the_default_folder_only_where_it_has_something_to_say():
    detector_run(reference.RESULTS, "mine", 0.7, suite="custom")
    assert (rows(), rows("--reference"), rows("--suite", "deeppcb")) == ((0, 1), (3, 1), (1, 0))
    detector_run(reference.RESULTS, "mine", 0.7)
    assert (rows(), rows("--no-reference")) == ((3, 2), (0, 2))


def test_a_folder_that_is_named_is_read_alone(tmp_path):
    detector_run(tmp_path / "own", "fpn", 0.6)
    assert (rows("--results", "own"), rows("--results", "own", "--reference")) == ((0, 1), (3, 1))
    assert len(bench.results("own")) == 1
    pair = answer("compare", "fpn", "reference/fpn", "--suite", "neu_det", "--results", "own")
    assert (pair["a"]["reference"], pair["b"]["reference"]) == (False, True)
    gate = ["--baseline", "results/reference", "--results", "own", "--suite", "neu_det", "--models", "fpn"]
    assert len(answer("gate", *gate)["rows"]) == 1


def test_a_kind_of_table_means_the_users_own(tmp_path):
    for folder in ("results", "made"):
        for steps in (1, 2):
            detector_run(tmp_path / folder, folder, 0.6, overrides={"steps": steps})
    detector_run(tmp_path / "made", "made", 0.6, suite="deeppcb")
    shutil.copytree("made", reference.IN_A_CLONE)
    for kind, beside_reference in (("ablation", False), ("leaderboard", True)):
        shown = CliRunner().invoke(app, ["report", "--table", kind, "--csv"]).stdout
        assert "RESULTS" in shown and ("MADE" in shown) == beside_reference


def test_a_clone_shows_each_run_once(shipped):
    shutil.copytree(shipped, reference.IN_A_CLONE)
    assert rows() == rows("--reference") == (3, 0)
