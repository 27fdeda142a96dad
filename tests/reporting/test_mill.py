"""The mill table shows one run at its operating point, and claims no budget that its strip cannot show."""

import json

import pytest

from bench.records.schema import DataSummary
from bench.records.store import OPERATING_POINT
from bench.reporting import Budget
from bench.reporting.figures.palette import Palette
from bench.reporting.page import diagnostics
from bench.reporting.report import load_report
from bench.tasks.detection.operating_point import run_id, store_line
from tests.support.made_up_runs import coils, detector_run
from tests.support.report_tables import lines, tables

LINE_2 = {
    "suite": "csu_steel",
    "classes": ("roll_mark", "wave"),
    "focus_class": "roll_mark",
    "dataset": DataSummary(name="line_2", mm_per_pixel=(2.0, 0.5)),
}
WATCHED = {
    "thresholds": {"roll_mark": 0.8, "wave": 0.9},
    "simulated_strip": False,
    "runtime": "torch fp32",
    "budget_per_km": 2,
    "km_checked": 5,
    "km_needed": None,
    "enough_strip": True,
    "false_alarms_per_km": 0.4,
    "false_alarms_per_km_low": 0.05,
    "false_alarms_per_km_high": 1.4,
}


def row(results, **options):
    return lines(tables(results, "mill", **options)[0])[0]


def test_a_row_is_one_run_at_its_own_thresholds_with_alarms_of_every_class(tmp_path, report):
    run, _ = (detector_run(tmp_path, "fpn", 0.6, coils(), seed=n, ms=50, clutter=9, **LINE_2) for n in (0, 1))
    by_class, line = run.record.metrics["by_class"], row(tmp_path)
    alarms = line["false_alarms_per_km"]
    # 48 frames of 2 m, with a p99 of 100 ms.
    assert alarms.value * 0.096 == pytest.approx(sum(one["false_alarms"] for one in by_class.values()))
    assert 3 < alarms.low < alarms.value < alarms.high and line["within_budget"].text == "no"
    assert line["focus_recall"].low < line["focus_recall"].value == by_class["roll_mark"]["recall"]
    assert line["line_speed_m_per_s"].value == pytest.approx(20) and "false_alarms_per_image" not in line
    mill = json.loads(report(tmp_path, "--json").stdout)[0]["mill"]
    assert mill["thresholds"] == {name: one["threshold"] for name, one in by_class.items()}


def test_a_budget_is_shown_only_by_enough_strip(tmp_path):
    detector_run(tmp_path, "fpn", 0.6, coils(), **LINE_2)
    strict, loose = (row(tmp_path, budget=Budget(per_km=budget)) for budget in (3, 2500))
    assert strict["within_budget"].text == "cannot show; bring 5.9 km"
    assert strict["false_alarms_per_km"].value == 0 and strict["false_alarms_per_km"].high > 30
    assert loose["within_budget"].text == "yes" and strict["recall"].value < loose["recall"].value
    assert row(tmp_path, budget=Budget(per_image=5)) == loose


def test_the_seed_that_bench_line_watched_is_shown_on_its_strip(tmp_path):
    _, run = (detector_run(tmp_path, "fpn", 0.6, coils(), seed=seed, **LINE_2) for seed in (0, 1))
    store_line(run, WATCHED | {"run_id": run_id(run)})
    (table,), line = tables(tmp_path, "mill"), row(tmp_path)
    assert table.title.endswith("2 false alarms per km") and line["seed"].value == 1
    assert (line["false_alarms_per_km"].high, line["within_budget"].text) == (1.4, "yes")
    (view,) = load_report(tmp_path).views
    assert (
        "FPN is shown by seed 1, which bench line was run on."
        in diagnostics(view, Palette([view]), None).notes
    )

    store_line(run, WATCHED | {"run_id": run_id(run), "simulated_strip": True})
    assert row(tmp_path)["within_budget"].text.startswith("cannot show")

    (run.folder / OPERATING_POINT).write_text("{")
    damaged = load_report(tmp_path)
    assert "mill" not in [table.kind for table in damaged.document.tables]
    assert OPERATING_POINT in damaged.damaged[0].reason
