"""`version_1` holds small runs and their report, as commit 3e72cb9 wrote them."""

import json
import shutil
from pathlib import Path

import pytest

from bench.records.store import RECORD
from tests.support.coco_files import bench, bench_json

STORED = Path(__file__).with_name("version_1")


@pytest.fixture
def old(project):
    return shutil.copytree(STORED / "results", project.results)


def test_every_field_is_kept(project, old):
    runs = project.runs()
    assert len(runs) == 5
    for run in runs:
        written = json.loads((run.folder / RECORD).read_text())
        assert written.pop("schema_version") == 1
        about = written.pop("about")
        said = {} if about["backbone"] else {"pretrained": None}
        assert (about | said).items() <= run.record.about.model_dump().items()
        assert written.pop("dataset").items() <= run.record.dataset.model_dump(mode="json").items()
        if written["runtime"]:
            assert written.pop("runtime").items() <= run.record.runtime.model_dump(mode="json").items()
        assert written.items() <= run.record.model_dump(mode="json").items()


def test_the_report_gives_the_same_rows(old):
    then, now = json.loads((STORED / "report.json").read_text()), bench_json("report")
    assert len(then) == len(now) == 4
    for before, after in zip(then, now, strict=True):
        for key in ("low", "high"):
            assert after.pop(key) == pytest.approx(before.pop(key), abs=1e-6)
        assert after.pop("command").split()[:2] == before.pop("command").split()[:2]
        if not before["backbone"]:
            before["pretrained"] = None  # Nobody said how these started.
        del before["rank_worst"]  # Rows with different starts are now ranked apart.
        if mill := before.pop("mill"):
            # The mean over seeds stays in the row. The mill's figures are now all those of one run.
            assert after["latency_p99_ms"] == mill["latency_p99_ms"]
            first = json.loads((Path(after["runs"][0]) / RECORD).read_text())
            assert after["mill"]["latency_p99_ms"] == first["latency_ms"]["p99"]
        assert before.items() <= after.items()


def test_the_weights_still_predict(project, old):
    run = project.runs()[0]
    assert bench("predict", run.folder, "squares/images/test", "--out", "now").exit_code == 0
    then, now = (json.loads((one / "predictions.json").read_text()) for one in (run.folder, Path("now")))
    assert then and [box["bbox"] for box in now] == [box["bbox"] for box in then]


def test_they_are_still_a_baseline(project, old):
    project.run("--out", "new")
    gated = bench_json("gate", "--baseline", old, "--results", "new", "--models", "toy")
    assert [check["status"] for check in gated["rows"][0]["checks"]][:2] == ["passed", "passed"]
