import json
import shutil
from datetime import UTC, datetime

import pytest

from bench.records import schema
from bench.records.store import read_runs, write_run


def record(**changes):
    fields = {
        **{
            "status": "ok",
            "task": "detection",
            "suite": "mill",
            "profile": "quick",
            "model": "net",
            "seed": 0,
        },
        **{"created": datetime.now(UTC), "command": "bench run", "recipe": "r"},
        "dataset": schema.DataSummary(name="mill"),
        "protocol": schema.Protocol(data="d", split="s", classes=["scratch"], scoring={}),
        "about": schema.ModelSummary(title="Net"),
    }
    return schema.Record(**(fields | changes))


def empty(folder): ...


def test_a_run_is_invisible_until_it_is_whole(tmp_path):
    def fill(folder):
        (folder / "matches.npz").touch()
        assert read_runs(tmp_path) == ([], [])

    written = write_run(tmp_path, record(), fill)

    (run,), _ = read_runs(tmp_path)
    assert (run.folder, run.record, run.reference) == (written.folder, written.record, False)
    assert (run.folder / "matches.npz").exists()


def test_a_write_that_fails_leaves_nothing(tmp_path):
    with pytest.raises(ZeroDivisionError):
        write_run(tmp_path, record(), lambda folder: 1 / 0)

    assert list(tmp_path.iterdir()) == []


def test_names_stay_inside_the_results_folder(tmp_path):
    run = write_run(tmp_path / "results", record(suite="..", model="../a/b"), empty)

    assert run.folder.resolve().parents[2] == tmp_path / "results"
    assert read_runs(tmp_path / "results")[0][0].record.model == "../a/b"


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        (lambda text: text[:40], "not valid JSON"),
        (lambda text: json.dumps(json.loads(text) | {"schema_version": 99}), "Upgrade"),
        (lambda text: json.dumps(json.loads(text) | {"seed": "x"}), "'seed'"),
        (lambda text: json.dumps(json.loads(text) | {"created": "0001-01-01T00:00:00"}), "'created'"),
        (lambda text: json.dumps(json.loads(text) | {"overrides": {"rate": float("nan")}}), "NaN"),
        (lambda text: "[]", "not a record"),
    ],
)
def test_a_damaged_record_is_named_and_hides_no_other(tmp_path, change, reason):
    good, bad = (write_run(tmp_path, record(seed=seed), empty) for seed in range(2))
    (bad.folder / "record.json").write_text(change((bad.folder / "record.json").read_text()))

    (run,), (damaged,) = read_runs(tmp_path)

    assert (run.folder, damaged.folder) == (good.folder, bad.folder)
    assert reason in damaged.reason


def test_reference_runs_are_known_by_their_folder_and_links_are_read_once(tmp_path):
    results = tmp_path / "reference" / "project" / "results"
    write_run(results, record(), empty)
    shutil.copytree(results / "mill", results / "reference" / "mill")
    (results / "loop").symlink_to(results)

    assert sorted(run.reference for run in read_runs(results)[0]) == [False, True]
    (run,) = read_runs(results / "reference")[0]
    assert run.reference
    assert read_runs(run.folder)[0][0].reference
