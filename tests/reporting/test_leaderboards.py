from datetime import UTC, datetime

import pytest

from bench.datasets.strips.loading import load_strip_data
from bench.records.schema import DataSummary, Hardware, ModelSummary, Protocol, Runtime
from tests.support.boxes import sample
from tests.support.made_up_runs import classifier_run, coils, detector_run, failed_run, scattered
from tests.support.report_tables import by_model, lines, notes, tables

PCB = ("copper", "mousebite", "open", "pin-hole", "short", "spur")
STRIP = {"suite": "csu_steel", "classes": ("roll_mark", "wave"), "focus_class": "roll_mark"}


def titles(table):
    return [column.title for column in table.shown_columns]


def test_neu_det_has_the_layout_of_table_3_with_the_published_rows_apart(tmp_path):
    weak, strong = detector_run(tmp_path, "fpn", 0.1, ms=5), detector_run(tmp_path, "scfpn", 0.5, ms=9)
    (table,) = tables(tmp_path)
    assert "Table 3" in table.title
    assert titles(table)[2:10] == ["Time (ms)", "mAP50 (%)", "Cr", "In", "RS", "PS", "Pa", "Sc"]
    first, second = lines(table)
    assert (first["rank"].text, second["rank"].text) == ("(1)", "(2)")
    assert first["map50"].value == pytest.approx(strong.record.metrics["map50"])
    assert first["map50"].low < first["map50"].value < first["map50"].high
    assert second["ap50_patches"].value == pytest.approx(weak.record.metrics["ap50"]["patches"])
    paper = by_model(table, published=True)
    assert (paper["scfpn"]["map50"].value, paper["scfpn"]["ap50_patches"].value) == (0.828, 0.931)
    # Ours is bold although the paper's is higher: each block has its own best.
    assert first["map50"].best and first["map50"].value < 0.828
    assert second["latency_ms"].best and not first["latency_ms"].best
    assert all(line["rank"].value is None for line in paper.values())
    assert "ResNet-101" in notes(table) and "cover the test set only" in notes(table)


def test_deeppcb_has_the_papers_class_order_and_the_authors_iou(tmp_path):
    run = detector_run(tmp_path, "fpn", 0.8, suite="deeppcb", classes=PCB, ious=[0.33])
    (table,) = tables(tmp_path)
    assert titles(table)[4:11] == ["mAP33 (%)", "Open", "Short", "Mousebite", "Spur", "Pin-hole", "Copper"]
    assert lines(table)[0]["map33"].value == run.record.metrics["map33"]
    assert by_model(table, published=True)["ssd"]["ap50_pin-hole"].value == 0.987


def test_other_classes_under_a_papers_suite_get_no_published_rows(tmp_path):
    detector_run(tmp_path, "fpn", 0.8, classes=("dent", "rust", "unseen"), samples=scattered(2))
    (table,) = tables(tmp_path)
    assert not lines(table, published=True) and "Table 3" not in table.title
    assert "left out of the mean: unseen" in notes(table)


def test_table_4_is_about_roll_marks_and_simulated_data_has_its_own_board(tmp_path):
    run = detector_run(tmp_path, "fpn", 0.6, coils(), **STRIP)
    simulated = {
        "dataset": DataSummary(name="strip_sim", simulated=True),
        "protocol": Protocol(**run.record.protocol.model_dump() | {"data": "simulator"}),
    }
    detector_run(tmp_path, "ssd", 0.9, coils(), **STRIP, **simulated)
    real, made = tables(tmp_path)
    assert "simulated" not in real.title and "strip_sim (simulated)" in made.title
    assert (list(by_model(real)), list(by_model(made))) == (["fpn"], ["ssd"])
    assert titles(real)[2:6] == ["Recall", "Precision", "AP50", "Time (ms)"]
    line, metrics = lines(real)[0], run.record.metrics
    assert line["ap50"].value == pytest.approx(metrics["ap50"]["roll_mark"])
    assert line["recall"].value == metrics["by_class"]["roll_mark"]["recall"]
    assert "ap50_wave" in lines(tables(tmp_path, "classes")[0])[0]


def test_models_are_described_and_pretrained_ones_marked(tmp_path):
    detector_run(tmp_path, "fpn", 0.7, about=ModelSummary(title="FPN", backbone="ResNet-18", pretrained=True))
    detector_run(
        tmp_path, "yolov3", 0.6, about=ModelSummary(title="YOLOv3", backbone="thin", note="No anchors.")
    )
    detector_run(tmp_path, "ssd", 0.6, about=ModelSummary(title="SSD", backbone="VGG", pretrained=False))
    (table,) = tables(tmp_path)
    assert [line["backbone"].text for line in lines(table)] == ["ResNet-18", "VGG", "thin"]
    assert [block.scope["start"] for block in table.blocks[:3]] == ["pretrained", "random", "unknown"]
    assert "YOLOv3: No anchors." in notes(table)


def test_own_runs_are_marked_apart_from_the_reference_and_never_pooled(tmp_path):
    detector_run(tmp_path / "reference", "fpn", 0.9)
    assert lines(tables(tmp_path)[0])[0]["model"].tags == ()
    detector_run(tmp_path, "fpn", 0.6, seed=1)
    detector_run(tmp_path, "fpn", 0.3, overrides={"steps": 5})
    rows = lines(tables(tmp_path)[0])
    assert [line["model"].tags for line in rows] == [(), ("own run",), ("own run", "changed")]
    assert [line["seeds"].value for line in rows] == [1, 1, 1]


def test_rows_of_one_model_are_told_apart_by_what_differs(tmp_path):
    detector_run(tmp_path, "fpn", 0.9, overrides={"steps": 9})
    detector_run(tmp_path, "fpn", 0.7, overrides={"steps": 7})
    detector_run(tmp_path, "fpn", 0.5)
    detector_run(
        tmp_path, "fpn", 0.3, runtime=Runtime(name="openvino", precision="int8", requested="openvino-int8")
    )
    tags = [line["model"].tags for line in lines(tables(tmp_path)[0])]
    assert tags == [("changed", "steps=9"), ("changed", "steps=7"), ("torch fp32",), ("openvino int8",)]


def test_a_time_from_another_machine_is_never_the_best(tmp_path):
    detector_run(tmp_path, "fpn", 0.9, ms=20)
    detector_run(tmp_path, "ssd", 0.6, ms=10)
    detector_run(tmp_path, "yolov3", 0.3, ms=1, hardware=Hardware(processor="Abacus", threads=64))
    times = [line["latency_ms"] for line in lines(tables(tmp_path)[0])]
    assert [(time.best, time.tags) for time in times] == [
        (False, ()),
        (True, ()),
        (False, ("other machine",)),
    ]


def test_smoke_runs_get_no_rank_no_bold_no_verdict_and_no_recommendation(tmp_path, report):
    for model, skill in (("fpn", 0.2), ("cfpn", 0.9)):
        detector_run(tmp_path, model, skill, profile="smoke")
    (table,) = tables(tmp_path)
    assert "Rank" not in titles(table)
    assert not any(cell.best for line in lines(table) for cell in line.values())
    text = report(tmp_path).stdout
    assert "never ranked" in text and "supported" not in text and "Recommendation" not in text


def test_too_few_groups_give_no_interval_and_say_so(tmp_path):
    for model in ("fpn", "cfpn"):
        detector_run(tmp_path, model, 0.7, coils(count=2), **STRIP)
    (table,) = tables(tmp_path)
    assert lines(table)[0]["ap50"].low is None
    assert "Too few groups" in notes(table)
    assert lines(tables(tmp_path, "claims")[0])[0]["verdict"].text == "no verdict"


def test_a_failed_run_shows_its_cause_until_it_is_rerun(tmp_path):
    failed_run(tmp_path, "ssd", "The loss was not finite.")
    assert lines(tables(tmp_path, "failures")[0])[0]["cause"].text == "The loss was not finite."
    detector_run(tmp_path, "ssd", 0.5, created=datetime(2025, 2, 1, tzinfo=UTC))
    assert not tables(tmp_path, "failures")


def test_one_command_repeats_every_seed(tmp_path):
    for seed in (0, 1, 10):
        detector_run(tmp_path, "fpn", 0.5, seed=seed, train_seconds=30 * seed)
    (line,) = lines(tables(tmp_path, "runs")[0])
    assert (
        line["command"].text
        == "bench run --suite neu_det --models fpn --profile quick --seeds 0,1,10 --device cpu"
    )
    assert line["train_seconds"].value == 110


def test_the_periodic_suite_has_table_1_three_tests_and_the_counting_baseline(tmp_path):
    data = load_strip_data(None, "smoke")
    plain = classifier_run(tmp_path, "vgg16", 0.5, data)
    classifier_run(tmp_path, "vgg16_lstm", 1.0, data)
    classifier_run(tmp_path, "vgg16_lstm", 0.9, data, "aperiodic")
    (table_1,) = tables(tmp_path, "training")
    (ours,), (amplified, _) = lines(table_1), lines(table_1, published=True)
    assert ours["variant"].text == "1,200 composed strips (amplified)"
    assert ours["accuracy_vgg16"].value == pytest.approx(plain.record.metrics["accuracy"])
    assert ours["accuracy_vgg16_lstm"].best and not ours["accuracy_vgg16"].best
    assert amplified["accuracy_vgg16_lstm_attention"].value == 0.862
    assert "not comparable" in notes(table_1)
    (tests,) = tables(tmp_path)
    assert titles(tests)[2:5] == ["Paper's", "Strong scale", "Aperiodic"]
    counting = by_model(tests)["Counting marks"]
    assert counting["accuracy_on_paper"].value == 1
    assert counting["accuracy_on_aperiodic"].value == pytest.approx(0.5, abs=0.05)


def test_a_class_with_too_few_groups_is_named_and_has_no_best(tmp_path):
    samples = [sample(f"{n}.png", [(10, 10, 50, 50)], [int(n < 3)]) for n in range(40)]
    for model, skill in (("fpn", 1), ("ssd", 0.1)):
        detector_run(tmp_path, model, skill, samples, classes=("dent", "fray"))
    (table,) = tables(tmp_path, "leaderboard")
    assert "confidence interval, which needs 6: fray (3)." in table.notes[0].text
    assert [lines(table)[0][key].best for key in ("ap50_dent", "ap50_fray")] == [True, False]
