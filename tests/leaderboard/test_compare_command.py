from datetime import UTC, datetime

import pytest

from bench.records.schema import DataSummary, ModelSummary, Protocol
from bench.scoring.protocol import scoring_rule
from tests.support.coco_files import bench, bench_json, refusal
from tests.support.detectors import strip_run
from tests.support.made_up_runs import NEU_CLASSES, detector_run, failed_run, scattered, seeded_row

LATER = datetime(2025, 6, 1, tzinfo=UTC)


def command(folder, *more, suite="neu_det"):
    return "compare", *more, "--suite", suite, "--results", folder


def test_the_reference_intervals_on_neu_det_are_reproduced(real_data, reference, tmp_path):
    real_data("neu_det")
    for model in "fpn", "scfpn", "yolo11n":
        files = (
            reference / f"predictions_{model}.json",
            "--data",
            "neu_det_v1",
            "--ids",
            reference / "neu_det_test.json",
        )
        bench_json("score", *files, "--suite", "neu_det", "--record", model, "--out", tmp_path)
    for model, expected in ("scfpn", (-1.3, -3.3, 0.1)), ("yolo11n", (-6.2, -8.7, -4.1)):
        result = bench_json(*command(tmp_path, model, "fpn"))
        assert [100 * result[key] for key in ("delta", "low", "high")] == pytest.approx(expected, abs=0.4)
        assert result["verdict"] is None and "Test set only" in result["note"]
    assert (result["b"]["low"], result["b"]["high"]) == pytest.approx((0.733, 0.806), abs=0.004)


def test_it_says_who_wins_by_how_much_and_what_could_be_shown(tmp_path):
    good, poor = (detector_run(tmp_path, *model).record.metrics for model in (("fpn", 0.95), ("ssd", 0.3)))
    assert "give either model three seeds" in bench(*command(tmp_path, "fpn", "ssd")).stdout
    seeded_row(tmp_path, "cfpn", 0.9)
    ahead, behind = (bench_json(*command(tmp_path, *pair)) for pair in (("fpn", "ssd"), ("ssd", "fpn")))
    assert 0 < ahead["low"] < ahead["delta"] == pytest.approx(good["map50"] - poor["map50"])
    assert (ahead["verdict"], behind["verdict"], behind["high"]) == (
        "better",
        "worse",
        pytest.approx(-ahead["low"]),
    )
    one_class = bench_json(*command(tmp_path, "fpn", "ssd", "--class", "crazing", "--metric", "map"))
    assert one_class["delta"] == pytest.approx(good["ap"]["crazing"] - poor["ap"]["crazing"])
    shown = bench(*command(tmp_path, "ssd", "fpn")).stdout
    assert "fpn beats ssd." in shown
    assert f"{100 * ahead['smallest_difference']:.1f} points" in shown


@pytest.mark.parametrize("fields", [{"profile": "smoke"}, {"samples": scattered(images=4)}])
def test_smoke_runs_and_tiny_test_sets_get_no_verdict(tmp_path, fields):
    for model, skill in ("fpn", 0.95), ("ssd", 0.1):
        detector_run(tmp_path, model, skill, **fields)
    assert bench_json(*command(tmp_path, "fpn", "ssd"))["verdict"] is None
    assert "No verdict" in bench(*command(tmp_path, "fpn", "ssd")).stdout


def test_the_users_newest_row_is_meant_unless_the_reference_is_named(tmp_path):
    detector_run(tmp_path / "reference", "fpn", 0.95, created=datetime(2030, 1, 1, tzinfo=UTC))
    seeded_row(tmp_path, "fpn", 0.95, recipe="old")
    detector_run(tmp_path, "fpn", 0.2, created=LATER)
    result = bench_json(*command(tmp_path, "fpn", "reference/fpn"))
    assert (result["verdict"], result["a"]["reference"], result["b"]["reference"]) == ("worse", False, True)


def test_a_newer_run_that_is_passed_over_is_mentioned(tmp_path):
    for model in "fpn", "ssd":
        detector_run(tmp_path, model, 0.7)
    failed_run(tmp_path, "fpn", "diverged", recipe="new", created=LATER)
    assert "'fpn' has a newer run" in bench(*command(tmp_path, "fpn", "ssd")).stderr


def test_what_cannot_be_compared_is_explained(tmp_path):
    assert "holds no runs" in refusal(*command(tmp_path, "fpn", "ssd"))
    detector_run(tmp_path, "fpn", 0.7)
    detector_run(tmp_path, "ssd", 0.7, profile="standard")
    other = Protocol(data="edited", split="", classes=NEU_CLASSES, scoring={"ious": []})
    detector_run(tmp_path, "cfpn", 0.7, protocol=other)
    failed_run(tmp_path, "yolov3", "out of memory")
    for arguments, message in {
        ("fpn", "sdd"): "Did you mean 'ssd'",
        ("fpn", "ssd"): "profile is quick against standard",
        ("fpn", "cfpn"): "images or labels differ",
        ("fpn", "yolov3"): "out of memory",
        ("fpn", "fpn", "--class", "crazng"): "Did you mean 'crazing'",
        ("fpn", "fpn", "--metric", "map33"): "Unknown metric",
    }.items():
        assert message in refusal(*command(tmp_path, *arguments))


def test_classifiers_are_compared_within_a_variant_and_on_one_test_set(tmp_path):
    strip_run(tmp_path, "vgg16", "amplified", paper=60, aperiodic=100)
    strip_run(tmp_path, "vgg16_lstm", "amplified", paper=10, aperiodic=100)
    strip_run(tmp_path, "vgg16_lstm", "aperiodic", paper=10, aperiodic=20, created=LATER)

    def delta(*arguments):
        return bench_json(*command(tmp_path, *arguments, suite="periodic"))["delta"]

    assert delta("vgg16_lstm", "vgg16") == pytest.approx(0.25)
    assert delta("vgg16_lstm", "vgg16", "--test", "aperiodic") == 0
    assert delta("vgg16_lstm", "vgg16_lstm", "--variant", "aperiodic,amplified") == pytest.approx(0.4)


def test_data_chooses_between_the_data_sets_of_one_suite(tmp_path):
    for name, skills in (("line1", (0.95, 0.3)), ("line2", (0.3, 0.95))):
        protocol = Protocol(data=name, split="", classes=list(NEU_CLASSES), scoring=scoring_rule(100, ()))
        for model, skill in zip(("fpn", "ssd"), skills, strict=True):
            seeded_row(tmp_path, model, skill, dataset=DataSummary(name=name), protocol=protocol)
    verdicts = [
        bench_json(*command(tmp_path, "fpn", "ssd", "--data", name))["verdict"] for name in ("line1", "line2")
    ]
    assert verdicts == ["better", "worse"]
    assert "line1, line2" in refusal(*command(tmp_path, "fpn", "ssd", "--data", "line3"))


def test_a_name_means_its_closed_row_and_a_comparison_across_divisions_says_what_differs(tmp_path):
    detector_run(tmp_path, "fpn", 0.7)
    detector_run(tmp_path, "fpn", 0.9, recipe="long", departures={"steps": 9000}, created=LATER)
    coco = ModelSummary(title="SSD", pretrained=True, pretrained_on="COCO")
    detector_run(tmp_path, "ssd", 0.8, departures={"tta": True}, about=coco)
    result = bench_json(*command(tmp_path, "fpn", "ssd"))
    assert (result["a"]["division"], result["b"]["division"]) == ("closed", "open")
    assert result["differences"] == [
        "ssd is in the open division: tta=true.",
        "Their starts differ: pretrained on ImageNet against pretrained on COCO.",
    ]
    assert result["differences"][0] in bench(*command(tmp_path, "fpn", "ssd")).stdout
