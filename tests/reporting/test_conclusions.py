"""The claims' verdicts, the mill's figures and the recommendation follow from the rows."""

from datetime import UTC, datetime

import pytest

from bench.datasets.strips.loading import load_strip_data
from bench.periods.rescoring import rescore
from bench.records.publishing import publish
from bench.records.schema import DataSummary, Hardware, ModelSummary, Runtime
from bench.reporting.figures.plots import Point
from bench.reporting.figures.speed import pareto_front
from bench.reporting.report import load_report
from bench.scoring.table import MatchTable
from bench.tasks.detection.report import rescoring
from tests.support.made_up_runs import classifier_run, coils, detector_run, scattered, seeded_row
from tests.support.report_tables import lines, notes, tables

LATER = datetime(2025, 6, 1, tzinfo=UTC)
STRIP = {
    "suite": "csu_steel",
    "classes": ("roll_mark", "wave"),
    "focus_class": "roll_mark",
    "dataset": DataSummary(name="strip_sim", simulated=True, mm_per_pixel=(2.0, 0.5)),
}


def recommendation(results):
    (statement,) = load_report(results).document.sections[-1].statements
    return statement


@pytest.mark.parametrize(
    ("skill", "verdict", "size"),
    [(0.9, "supported", "exceeded"), (0.2, "contradicted", "not reached"), (0.551, "undecided", "possible")],
)
def test_a_claim_gets_the_verdict_of_its_measured_gain(tmp_path, skill, verdict, size):
    base, changed = detector_run(tmp_path, "fpn", 0.55), detector_run(tmp_path, "cfpn", skill)
    (line,) = lines(tables(tmp_path, "claims")[0])
    assert (line["verdict"].text, line["verdict"].tags) == ("no verdict", ("test set only",))
    seeded_row(tmp_path, "ssd", 0.9, 5)
    (line,) = lines(tables(tmp_path, "claims")[0])
    assert (line["claim"].text, line["claimed"].value) == ("CIoU helps", 0.026)
    gain = changed.record.metrics["map50"] - base.record.metrics["map50"]
    assert line["measured"].value == pytest.approx(gain)
    assert (line["verdict"].text, line["claimed_size"].text) == (verdict, size)
    assert line["verdict"].tags == ("one seed",)


def test_rows_that_differ_in_more_than_the_claim_do_not_test_it(tmp_path):
    detector_run(tmp_path / "reference", "fpn", 0.3)
    detector_run(tmp_path, "cfpn", 0.6)
    detector_run(tmp_path, "scfpn", 0.9, overrides={"steps": 9000})
    assert not tables(tmp_path, "claims")


@pytest.mark.parametrize("other", [{"imported": True}, {"departures": {"tta": True}}, {"departures": None}])
def test_open_rows_test_no_claim(tmp_path, other):
    for model in "fpn", "cfpn":
        detector_run(tmp_path, model, 0.6, **other)
    assert not tables(tmp_path, "claims")


def test_without_a_scale_or_coils_there_are_no_kilometres_and_no_rescoring(tmp_path):
    detector_run(tmp_path, "fpn", 0.6)
    (table,) = tables(tmp_path, "mill")
    assert not {"false_alarms_per_km", "line_speed_m_per_s"} & set(lines(table)[0])
    assert not tables(tmp_path, "rescoring")


def test_each_detector_is_shown_without_and_with_rescoring(tmp_path):
    run = detector_run(tmp_path, "fpn", 0.6, coils(), **STRIP)
    test, val = (MatchTable.load(run.table(name)) for name in ("test", "val"))
    expected = rescore(test, val, "roll_mark", (2.0, 0.5))
    (line,) = lines(tables(tmp_path, "rescoring")[0])
    assert line["plain_ap50"].value == expected.plain.ap < expected.periodic.ap == line["rescored_ap50"].value
    assert line["rescored_missed"].value == expected.periodic.missed
    assert line["rescored_metres_to_alarm"].value == expected.periodic.metres_to_alarm


@pytest.mark.parametrize(("missed", "advice"), [(10, "Add re-scoring"), (30, "did not help")])
def test_rescoring_is_recommended_only_where_it_helped(tmp_path, missed, advice):
    for model, skill in (("fpn", 0.7), ("ssd", 0.2)):
        detector_run(tmp_path, model, skill, coils(), **STRIP)
    report = load_report(tmp_path)
    report.views[0].rescoring_figures[report.views[0].entries[0]] |= {
        "plain_missed": 30,
        "rescored_missed": missed,
    }
    ((lead, text),) = report.document.sections[-1].statements
    assert lead.endswith("no recommendation from simulated data.") and "FPN does best" in text
    assert advice in text and "m/s" in text


def test_past_its_limit_rescoring_serves_each_row_before_any_second_seed(tmp_path, monkeypatch):
    monkeypatch.setattr(rescoring, "MOST_RESCORED", 2)
    for model, skill, seed in (("fpn", 0.8, 0), ("fpn", 0.8, 1), ("ssd", 0.5, 0), ("yolov3", 0.2, 0)):
        detector_run(tmp_path, model, skill, coils(), seed=seed, **STRIP)
    (table,) = tables(tmp_path, "rescoring")
    assert [line["model"].key for line in lines(table)] == ["fpn", "ssd"]
    assert "Only 2 runs" in notes(table)


def test_speed_decides_only_between_rows_that_are_level(tmp_path):
    detector_run(tmp_path, "slow", 0.9, ms=90)
    detector_run(tmp_path, "weak", 0.4, ms=1)
    assert "gets no verdict" in recommendation(tmp_path).text
    seeded_row(tmp_path, "slow", 0.9, ms=90, created=LATER)
    lead, text = recommendation(tmp_path)
    assert lead.endswith("use SLOW.") and "beats every other row" in text
    seeded_row(tmp_path, "quick", 0.9, ms=9)
    assert recommendation(tmp_path).lead.endswith("use QUICK.")


def test_a_tie_that_only_a_noisy_test_allows_does_not_win_on_speed(tmp_path):
    few = {"samples": scattered(2, 8), "classes": ("a", "b")}
    slow, fast = detector_run(tmp_path, "slow", 0.9, ms=90, **few), detector_run(tmp_path, "fast", 0.8, **few)
    assert slow.record.metrics["map50"] > fast.record.metrics["map50"] + 0.02
    detector_run(tmp_path, "fast", 0.8, seed=1, **few)
    lead, text = recommendation(tmp_path)
    assert lead.endswith("use SLOW.") and "lead over FAST is within noise" in text


def test_a_faster_machine_does_not_make_a_faster_model(tmp_path):
    detector_run(tmp_path, "a", 0.9, ms=90)
    detector_run(tmp_path, "b", 0.9, ms=1, hardware=Hardware(processor="Faster", threads=64))
    assert recommendation(tmp_path).lead.endswith("use A.")


def test_strips_are_judged_on_the_test_that_needs_periodicity(tmp_path):
    data = load_strip_data(None, "smoke")
    classifier_run(tmp_path, "counter", 1.0, data, "amplified")
    classifier_run(tmp_path, "counter", 0.4, data, "aperiodic")
    best = classifier_run(tmp_path, "scanner", 0.9, data, "aperiodic")
    _, text = recommendation(tmp_path)
    assert text.startswith("SCANNER does best")
    assert (
        f"{100 * best.record.metrics['tests']['strong_scale']['accuracy']:.1f}% on the strong scale" in text
    )


def test_the_pareto_front_leaves_out_rows_that_are_slower_and_worse():
    points = [Point(None, ms, score) for score, ms in ((30, 1), (70, 5), (50, 9), (95, 20))]
    assert [point.score for point in pareto_front(points)] == [30, 70, 95]


def test_published_runs_on_real_coils_keep_their_mill_figures_and_are_not_rescored(tmp_path):
    own, public = tmp_path / "own", tmp_path / "public"
    real = STRIP | {"dataset": DataSummary(name="line_2", mm_per_pixel=(2.0, 0.5))}
    detector_run(own, "fpn", 0.6, coils(), **real)
    publish(own, public)
    assert lines(tables(public, "mill")[0]) == lines(tables(own, "mill")[0])
    assert tables(own, "rescoring") and not tables(public, "rescoring")


@pytest.mark.parametrize(
    "other",
    [
        {"runtime": Runtime(name="openvino", precision="int8", requested="openvino-int8")},
        {"overrides": {"steps": 9}},
    ],
)
def test_a_claim_is_tested_on_two_rows_that_were_made_alike(tmp_path, other):
    def verdicts():
        return [line["verdict"].text for table in tables(tmp_path, "claims") for line in lines(table)]

    seeded_row(tmp_path, "ssd", 0.9, 5)
    detector_run(tmp_path, "fpn", 0.55)
    detector_run(tmp_path, "cfpn", 0.2, created=LATER, **other)
    assert verdicts() == []
    detector_run(tmp_path, "fpn", 0.55, created=LATER, **other)
    assert verdicts() == ["contradicted"]
    detector_run(tmp_path, "cfpn", 0.9)
    assert verdicts() == ["supported"]


def test_a_lone_row_at_a_larger_profile_does_not_hide_the_recommendation(tmp_path):
    detector_run(tmp_path, "ssd", 0.9, profile="standard")
    assert recommendation(tmp_path).lead.endswith("no recommendation.")
    detector_run(tmp_path, "fpn", 0.9)
    detector_run(tmp_path, "ssd", 0.3)
    assert recommendation(tmp_path).lead.endswith("quick profile: use FPN.")


def test_a_choice_of_one_seed_says_so_beside_rows_of_three(tmp_path):
    detector_run(tmp_path, "fpn", 0.95)
    for seed in range(3):
        detector_run(tmp_path, "ssd", 0.3, seed=seed)
    assert "It has one seed" in recommendation(tmp_path).text


def test_a_tie_with_an_own_run_is_named_on_the_page(tmp_path, report):
    seeded_row(tmp_path / "reference", "fpn", 0.7)
    detector_run(tmp_path, "fpn", 0.7, created=LATER)
    report(tmp_path, "--html", "--no-images")
    assert "Its lead over FPN" in (tmp_path / "report.html").read_text()


def test_a_model_that_came_trained_is_marked_and_recommended_with_a_caution(tmp_path):
    detector_run(tmp_path, "fpn", 0.4)
    detector_run(tmp_path, "line3", 0.95, about=ModelSummary(title="line3", details={"trained_here": False}))
    assert [line["model"].tags for line in lines(tables(tmp_path, "leaderboard")[0])] == [
        (),
        ("open", "trained elsewhere"),
    ]
    assert "if it has seen the test images" in str(recommendation(tmp_path))
