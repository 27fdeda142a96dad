"""`bench report --overall`."""

import csv
import io
import json

import pytest

from bench.records.schema import DataSummary, Hardware, Protocol, Runtime
from bench.scoring.protocol import scoring_rule
from tests.support.made_up_runs import detector_run
from tests.support.report_tables import by_model, tables

SETS = ("a", "b", "c", "d")


def run(results, model, skill, suite, **fields):
    return detector_run(results, model, skill, suite=suite, classes=("dent",), **fields)


def protocol(data, split):
    return Protocol(data=data, split=split, classes=["dent"], scoring=scoring_rule(100, ()))


@pytest.fixture
def results(tmp_path):
    """SCFPN wins everywhere. SSD is second on the last data set, and else third."""
    for number, suite in enumerate(SETS):
        skills = {
            "scfpn": 0.95 - number / 100,
            "fpn": 0.5 + number / 100,
            "ssd": 0.7 if suite == "d" else 0.2,
        }
        for model, skill in skills.items():
            run(tmp_path / "reference", model, skill, suite, ms=10 * 4 ** (number % 2))
    return tmp_path


@pytest.fixture
def overall(results, report):
    return lambda: {row["model"]: row for row in json.loads(report(results, "--overall", "--json").stdout)}


def test_it_gives_mean_ranks_win_rates_and_latency_and_tests_the_claims(overall):
    rows = overall()
    assert {model: row["mean_rank"] for model, row in rows.items()} == {"scfpn": 1, "fpn": 2.25, "ssd": 2.75}
    fpn = rows["fpn"]
    assert (fpn["datasets"], fpn["win_rate"], fpn["latency_ms"]) == (list(SETS), 3 / 8, pytest.approx(20))
    assert fpn["mean_rank_low"] < 2.25 < fpn["mean_rank_high"] and rows["scfpn"]["mean_rank_high"] > 1
    (claim,) = rows["scfpn"]["claims"]
    assert (claim["baseline"], claim["verdict"]) == ("fpn", "supported")
    assert claim["delta"] == pytest.approx(rows["scfpn"]["mean_score"] - fpn["mean_score"])


def test_only_real_data_and_closed_rows_count_and_each_data_set_once(results, overall):
    before = overall()
    ignored = [
        ("sim", {"dataset": DataSummary(name="sim", simulated=True)}),
        ("e", {"profile": "smoke"}),
        ("a", {"departures": {"steps": 9}, "overrides": {"steps": 9}}),
        ("a", {"overrides": {"train_share": 0.5}}),
        ("a", {"protocol": protocol("a", "folds")}),
        ("b", {"protocol": protocol("b", "first"), "dataset": DataSummary(name="b_v1")}),
        ("custom", {"protocol": protocol("relabelled", ""), "dataset": DataSummary(name="c")}),
    ]
    for suite, fields in ignored:
        for model, skill in ("ssd", 1.0), ("scfpn", 0.1):
            run(results, model, skill, suite, **fields)
    assert overall() == before


def test_a_model_on_one_data_set_gets_no_place_and_its_time_is_not_compared(results, overall, report):
    run(results, "mine", 1.0, "a", hardware=Hardware(processor="Laptop", threads=8))
    *_, mine = overall().values()
    assert (mine["model"], mine["placed"], mine["mean_rank"], mine["mean_rank_low"]) == (
        "mine",
        False,
        1,
        None,
    )
    assert mine["latency_marks"] == ["other machine"]
    assert "SCFPN ranks first, and beats every other model" in report(results).stdout
    means = {model: line["mean_score"] for model, line in by_model(tables(results, "overall")[0]).items()}
    assert (means["mine"].tags, means["mine"].best) == (("estimated",), False)
    assert (means["scfpn"].tags, means["scfpn"].best) == ((), True)


def test_a_runtime_is_marked_only_where_it_differs_from_the_rivals_on_that_data_set(results, overall):
    int8 = Runtime(name="openvino", precision="int8")
    for model in "scfpn", "fpn":
        run(results / "reference", model, 0.5, "e", runtime=int8)
    run(results / "reference", "ssd", 0.5, "e")
    marks = {model: row["latency_marks"] for model, row in overall().items()}
    assert marks == {"scfpn": [], "fpn": [], "ssd": ["other runtime"]}


def test_every_format_has_it(results, report):
    latex = report(results, "--overall", "--latex", "--table", "overall").stdout
    assert latex.count(r"\begin{table}") == 1 and r"\label{tab:overall-detection-quick}" in latex
    found = list(csv.DictReader(io.StringIO(report(results, "--overall", "--csv").stdout)))
    assert [(line["table"], line["mean_rank"]) for line in found[::3]] == [
        ("overall", "1.0"),
        ("verdicts", ""),
    ]
    assert "SCFPN over FPN" in report(results, "--overall").stdout


def test_without_two_closed_models_on_real_data_it_says_why(tmp_path, report):
    for model in "fpn", "ssd":
        run(tmp_path, model, 0.5, "a", departures=None)
    shown = report(tmp_path, "--overall", "--json")
    assert json.loads(shown.stdout) == [] and "no overall ranking" in shown.stderr


def test_the_terminal_shows_the_overall_table_and_the_users_own_boards(results, report):
    run(results, "mine", 0.6, "c")
    brief, suite, whole = (report(results, *options).stdout for options in ([], ["--suite", "a"], ["--all"]))
    assert "Overall, on 4" in brief and "c, quick profile" in brief and "a, quick profile" not in brief
    assert len(brief.splitlines()) < 40 and "add --suite: a, b, d." in brief
    assert "a, quick profile" in suite and "Protocol." not in suite
    assert "a, quick profile" in whole and "Protocol." in whole
