"""`bench run` from end to end, with a model that needs no framework."""

import json
import os
import shutil
import subprocess
import sys

import pytest
from typer.testing import CliRunner

import bench
from bench.cli import app
from bench.core.errors import BadInput
from bench.core.folders import PACKAGE
from bench.leaderboard.boards import build_leaderboard
from bench.records.store import INT8_GRAPHS, write_record
from bench.running.restore import restore
from tests.support.project import result_of


def test_a_run_leaves_a_whole_record_and_keeps_the_terminal_clean(project):
    shown = project.run()

    (run,) = project.runs()
    record = run.record
    assert shown.exit_code == 0
    assert {"record.json", "matches.npz", "matches_val.npz", "predictions.json", "model"} < {
        path.name for path in run.folder.iterdir()
    }
    assert record.metrics["map50"] > 0.5
    assert record.latency_ms.samples == record.metrics["images"] == 10
    assert record.losses["step"] == list(range(1, 13))
    assert record.about.details["torch"] is False
    assert f"mAP50 {100 * record.metrics['map50']:5.1f}" in shown.stderr
    assert shown.stdout.strip().endswith("Next: bench report --html")
    assert "talks a lot" in (run.folder / "log.txt").read_text()
    assert "talks a lot" not in shown.output
    assert [path for path in (project.results / ".unfinished").iterdir() if path.is_dir()] == []
    for name in ("record.json", "log.txt"):
        assert str(project.folder.parent) not in (run.folder / name).read_text()

    adapter = restore(run)
    assert adapter.threshold == json.loads((run.folder / "model" / "threshold.json").read_text())


@pytest.mark.parametrize("place", ["reference", "reference/mine"])
def test_no_run_may_pass_for_a_reference_run(project, place):
    with pytest.raises(bench.BadInput, match="would pass for a reference run"):
        bench.run("csu_steel", "millnet", profile="smoke", out=project.results / place)
    assert not project.results.exists()


def test_only_missing_jobs_run_and_a_seed_repeats(project):
    project.run()
    again = project.run("--seeds", "0,1")
    project.run("--out", "elsewhere")

    first, second = project.runs()
    assert len(project.fits()) == 3
    assert "finished earlier" in again.stderr
    assert result_of(first) != result_of(second)
    assert first.record.recipe == second.record.recipe
    assert result_of(project.runs(project.folder / "elsewhere")[0]) == result_of(first)


def test_any_change_that_affects_results_makes_a_new_job(project):
    def would(*options):
        return project.run("--dry-run", *options).stdout.strip().splitlines()[-1].split("  ")[-1].strip()

    def would_after(path, change):
        before = path.read_text()
        path.write_text(change(before))
        action = would()
        path.write_text(before)
        return action

    project.run()
    assert would() == would("--set", "rate=0.2") == "skip: finished"
    assert would("--set", "rate=0.3") == would("--seeds", "1") == "train"
    assert would("--runtime", "torch") == would("--profile", "smoke") == "score: already trained"
    source, card = project.folder / "adapters/toy.py", project.folder / "adapters/toy.toml"
    assert would_after(source, lambda text: text.replace("250.0", "240.0")) == "train"
    assert would_after(card, lambda text: text.replace("steps = 12", "steps = 13")) == "train"
    assert would_after(card, lambda text: f"citation = 'A paper'\n{text}") == "skip: finished"
    assert (
        would_after(project.folder / "squares/labels/train/train0.txt", lambda _: "0 .5 .5 .2 .2") == "train"
    )

    shutil.move(project.results / "spots", project.results / "reference" / "spots")
    assert would() == "train"
    assert len(project.fits()) == 1


def test_a_changed_setting_is_marked_and_the_old_run_stays(project):
    project.run()
    project.run("--set", "toy.rate=0.5", "--seeds", "1")

    usual, changed = project.records()
    assert (usual.overrides, changed.overrides) == ({}, {"rate": 0.5})
    assert usual.recipe != changed.recipe
    (board,), _ = build_leaderboard(project.runs())
    assert [len(row.runs) for row in board.rows] == [1, 1]
    assert changed.command.endswith("--set rate=0.5")


def test_another_runtime_reuses_the_weights(project):
    project.run()
    project.run("--runtime", "torch")

    first, second = project.runs()
    assert project.fits() == [0]
    assert (first.record.runtime.requested, second.record.runtime.requested) == ("auto", "torch")
    assert result_of(first) == result_of(second)
    assert first.record.train_seconds == second.record.train_seconds


def test_int8_graphs_belong_to_one_evaluation_and_their_damage_costs_no_training(project):
    project.run()
    (run,) = project.runs()
    (run.folder / INT8_GRAPHS).mkdir()
    (graph := run.folder / INT8_GRAPHS / "0.bin").write_text("whole")
    write_record(run.record, run.folder)
    graph.write_text("cut")
    with pytest.raises(BadInput, match=r"0\.bin is damaged or missing\. This makes it again"):
        restore(*project.runs())

    project.run()
    (again,) = project.runs()
    assert project.fits() == [0] and not again.damaged() and not (again.folder / INT8_GRAPHS).exists()


def test_a_model_that_came_trained_has_no_training_time(project):
    source = project.folder / "adapters/toy.py"
    source.write_text(source.read_text().replace("details={", 'details={"trained_here": False, '))

    project.run()

    assert [(record.status, record.train_seconds) for record in project.records()] == [("ok", None)]


def test_a_model_that_saves_nothing_is_scored_as_trained(project):
    (project.folder / "adapters/forgetful.py").write_text(
        "from toy import Toy\n\nclass Forgetful(Toy):\n    save = load = lambda self, folder: None\n"
    )
    card = project.folder / "adapters/toy.toml"
    card.write_text(card.read_text().replace("toy.py:Toy", "forgetful.py:Forgetful"))

    project.run()

    assert project.records()[0].metrics["map50"] > 0.5


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--suite", "neu-det"], "Did you mean 'neu_det'?"),
        (["--suite", "absent.toml"], "absent.toml does not exist"),
        (["--models", "toy,Toi"], "Did you mean 'toy'?"),
        (["--profile", "quik"], "Did you mean 'quick'?"),
        (["--runtime", "openvin"], "Did you mean 'openvino'?"),
        (["--runtime", "cuda-graph"], "needs --device cuda"),
        (["--device", "gpu"], "Valid: auto, cpu, cuda"),
        (["--device", "cuda:99"], "no device 'cuda:99'"),
        (["--set", "step=3"], "Did you mean 'steps'?"),
        (["--set", "steps"], "KEY=VALUE"),
        (["--set", "steps=many"], "takes a number"),
        (["--set", "rate=nan"], "must be finite"),
        (["--set", "tox.rate=1"], "Did you mean 'toy'?"),
        (["--seeds", "1,x"], "whole numbers"),
        (["--seeds", "0-9999999999"], "1000 seeds"),
        (["--data", "nowhere"], "nowhere"),
        (["--out", "spots.toml"], "is a file"),
        (["--out", "spots.toml/below"], "Not a directory"),
        (["--ray", "somewhere"], "HOST:PORT"),
    ],
)
def test_bad_input_gets_one_message_before_any_training(project, options, message):
    shown = project.run(*options)

    assert shown.exit_code == 2
    assert message in shown.stderr.splitlines()[-1]
    assert not project.notes()
    assert not project.results.exists()


@pytest.mark.parametrize(
    ("adapter", "message"),
    [
        ("toy.py:Toi", "Did you mean 'Toy'?"),
        ("gone.py:Toy", "'gone.py', which is not there"),
        ("no_such_package.models:Toy", "not installed"),
        ("broken.py:Toy", "line 2"),
    ],
)
def test_a_card_that_names_no_class_is_refused_before_any_training(project, adapter, message):
    (project.folder / "adapters/broken.py").write_text("class Toy:\n    def fit(:\n")
    (project.folder / "adapters/wrong.toml").write_text(f'title = "Wrong"\nadapter = "{adapter}"\n')

    shown = project.run("--models", "toy,wrong")

    assert (shown.exit_code, project.notes()) == (2, [])
    assert message in shown.stderr


def test_a_misspelt_setting_in_a_suite_is_refused(project):
    (project.folder / "spots.toml").write_text('title = "Spots"\nmodels = ["toy"]\n[settings]\nstepz = 3\n')

    assert "Did you mean 'steps'?" in project.run().stderr


def test_a_dry_run_lists_the_jobs_and_draws_no_full_simulation(project, tmp_path, monkeypatch):
    monkeypatch.setenv("BENCH_CACHE", str(tmp_path / "cache"))

    shown = CliRunner().invoke(
        app, ["run", "--suite", "csu_steel", "--profile", "paper", "--seeds", "0,1", "--dry-run"]
    )

    assert shown.exit_code == 0
    assert "18 jobs" in shown.stdout
    assert "SIMULATED" in shown.stdout
    assert "frames" not in shown.stdout, "the sizes at hand are those of another profile"
    assert "scfpn seed 1" in shown.stdout
    assert len(list((tmp_path / "cache").rglob("*.tif"))) < 20
    assert not project.results.exists()


def test_simulated_data_is_named_as_such(project):
    (project.folder / "spots.toml").write_text('title = "Spots"\nmodels = ["toy"]\n')

    shown = project.run("--data", "strip_sim", "--profile", "smoke")

    assert "SIMULATED" in shown.stderr
    assert "(simulated data)" in shown.stderr
    assert project.records()[0].dataset.simulated


WITHOUT_TORCH = """
import sys
from bench.cli import app
app(sys.argv[1:], standalone_mode=False)
assert "torch" not in sys.modules
"""
WATCHER = """
import os, sys
def watch(event, arguments):
    if event.startswith("socket.") and event not in ("socket.gethostname", "socket.__new__"):
        print(event, arguments, file=open(os.environ["TOY_NOTES"] + "/connections", "a"))
sys.addaudithook(watch)
open(os.environ["TOY_NOTES"] + f"/watched-{os.getpid()}", "w")
"""


def test_a_run_opens_no_connection_and_its_driver_imports_no_torch(project, tmp_path):
    (tmp_path / "sitecustomize.py").write_text(WATCHER)
    environment = os.environ | {"PYTHONPATH": f"{tmp_path}{os.pathsep}{PACKAGE.parent}"}

    subprocess.run([sys.executable, "-c", WITHOUT_TORCH, *project.arguments()], env=environment, check=True)

    assert len(list(project.notes_folder.glob("watched-*"))) == 2
    assert not (project.notes_folder / "connections").exists()


def test_the_python_api_returns_a_row_for_each_run(project, capfd):
    project.add_model("faulty", fault="raise")

    table = bench.run("spots.toml", ["toy", "faulty"], data="squares", settings={"rate": 0.3}, quiet=True)

    assert capfd.readouterr() == ("", "")
    assert list(table.status) == ["ok", "failed"]
    assert table.map50[0] == table["ap50.spot"][0] == project.records()[0].metrics["map50"]
    assert table.overrides[0] == {"rate": 0.3}
    assert "KeyError" in table.failure[1]
    assert bench.results().equals(table)
    assert list(bench.results("adapters").columns) == list(table.columns[:-1])
    with pytest.raises(bench.BadInput, match="Did you mean 'toy'"):
        bench.run("spots.toml", "toi", data="squares")
