import json
from datetime import UTC, datetime
from xml.etree import ElementTree

import numpy as np
import pytest

from bench.gating.checks import check_scores
from bench.leaderboard.statistics import Estimate
from bench.records.publishing import publish
from bench.records.schema import DataSummary, Hardware, Protocol, Runtime
from bench.records.store import RECORD, write_record
from bench.scoring.bootstrap import Bootstrapped
from bench.scoring.protocol import scoring_rule
from bench.tasks.registry import task_named
from tests.leaderboard.calibration import USUAL_SEED_NOISE, estimates, gate_failures
from tests.support.coco_files import bench, bench_json, write_json
from tests.support.detectors import Detector, World, strip_run
from tests.support.made_up_runs import NEU_CLASSES, detector_run, failed_run, scattered

GOOD, POOR = 0.9, 0.3
LATER, LATEST = (datetime(2025, month, 1, tzinfo=UTC) for month in (6, 9))


class Gate:
    def __init__(self, folder):
        self.baseline, self.results = folder / "baseline", folder / "results"

    def __call__(self, *more):
        result = bench("gate", "--baseline", self.baseline, "--results", self.results, "--json", *more)
        self.said, self.outcome = result.output, json.loads(result.stdout or "{}")
        checks = [check for row in self.outcome.get("rows", ()) for check in row["checks"]]
        self.statuses = {check["name"]: check["status"] for check in checks}
        self.failed = {check["name"] for check in checks if check["status"] == "failed"}
        return result.exit_code

    def both(self, model="fpn", before=GOOD, after=GOOD, **fields):
        detector_run(self.baseline, model, before, **fields)
        return detector_run(self.results, model, after, **fields)


@pytest.fixture
def gate(tmp_path):
    return Gate(tmp_path)


def test_a_change_of_seed_rarely_fails_against_three_seeds():
    assert gate_failures(150, groups=100, seed_noise=USUAL_SEED_NOISE) < 0.05


@pytest.mark.parametrize("groups", [3, 100])
def test_a_class_that_goes_missing_fails_however_small_the_test_set(groups):
    rng = np.random.default_rng(0)
    world = World(rng, groups, images_per_group=6)
    before, after = (
        estimates(rng, world, Detector(seed_noise=0.1), 3),
        estimates(rng, world, Detector(blind_to=2), 1),
    )
    statuses = {
        check.name: check.status for check in check_scores(task_named("detection"), before, after, max_drop=1)
    }
    assert statuses["AP50 of patches"] == "failed"


def test_on_neu_det_it_catches_a_weaker_model_and_a_lost_class(gate, real_data, reference, tmp_path):
    real_data("neu_det")

    def enter(path, folder):
        ids = reference / "neu_det_test.json"
        data = "--suite", "neu_det", "--data", "neu_det_v1"
        bench_json("score", path, *data, "--ids", ids, "--record", "fpn", "--out", folder)

    enter(reference / "predictions_fpn.json", gate.baseline)
    enter(reference / "predictions_yolo11n.json", gate.results)
    assert (gate("--max-drop", 100), "mAP50" in gate.failed) == (1, True)
    rows = json.loads((reference / "predictions_fpn.json").read_text())
    enter(write_json(tmp_path / "lost.json", [row for row in rows if row["category_id"] != 1]), gate.results)
    assert (gate(), gate.failed) == (1, {"mAP50", "mAP50, hard limit", "AP50 of crazing"})
    enter(reference / "predictions_cfpn.json", gate.results)
    assert gate() == 0


@pytest.mark.parametrize(("before", "after", "code"), [(GOOD, GOOD, 0), (POOR, GOOD, 0), (GOOD, POOR, 1)])
@pytest.mark.parametrize("profile", ["quick", "smoke"])
def test_only_a_drop_fails(gate, before, after, code, profile):
    gate.both(before=before, after=after, profile=profile)
    assert (gate(), gate.outcome["status"]) == (code, ["passed", "failed"][code])


def test_a_baseline_of_one_seed_borrows_the_noise_of_its_board(gate):
    gate.both(before=0.9, after=0.7)
    options = "--models", "fpn", "--max-drop", 100
    assert (gate(*options), "beyond the test set's noise" in gate.said) == (1, True)
    for seed, skill in enumerate((0.7, 0.8, 0.9, 0.75, 0.95)):
        detector_run(gate.baseline, "ssd", skill, seed=seed)
    assert (gate(*options), "taken from its rows with repeated seeds" in gate.said) == (0, True)
    detector_run(gate.results, "fpn", 0.2, created=LATER)
    assert (gate(*options), "mAP50" in gate.failed) == (1, True)


def test_the_hard_limit_holds_where_noise_cannot_be_judged(gate):
    gate.both(before=1, after=0.2, samples=scattered(images=5), clutter=9)
    assert (gate(), gate.failed, gate.statuses["mAP50"]) == (1, {"mAP50, hard limit"}, "skipped")
    assert gate("--max-drop", 99) == 0


def test_no_older_reference_or_baseline_run_stands_in_for_the_newest(gate):
    gate.baseline = gate.results / "accepted"
    for seed in range(3):
        detector_run(gate.baseline, "fpn", GOOD, seed=seed, created=LATEST)
    publish(gate.baseline, gate.results / "reference")
    assert (gate(), "no runs of its own" in gate.said) == (2, True)
    detector_run(gate.results, "fpn", GOOD, settings={"steps": 9})
    assert gate() == 0
    detector_run(gate.results, "fpn", POOR, seed=1, recipe="new", created=LATER)
    assert (gate(), "Results: 1 seed" in gate.said) == (1, True)


def test_the_reference_folder_can_be_the_baseline(gate):
    gate.both(after=POOR)
    publish(gate.baseline, gate.results / "reference")
    gate.baseline = gate.results / "reference"
    assert gate() == 1


def test_a_changed_recipe_is_compared_and_named(gate):
    detector_run(gate.baseline, "fpn", GOOD, settings={"steps": 100})
    detector_run(gate.results, "fpn", GOOD, settings={"steps": 50}, recipe="new", overrides={"steps": 50})
    assert (gate(), "steps 100 to 50" in gate.said) == (0, True)


@pytest.mark.parametrize("fields", [{"recipe": "new", "created": LATER}, {"created": LATER}, {"seed": 1}])
def test_a_failed_run_fails_beside_a_good_one(gate, fields):
    gate.both()
    failed_run(gate.results, "fpn", "the loss is not finite", **fields)
    assert (gate(), "the loss is not finite" in gate.said) == (1, True)


def test_a_failed_baseline_fails(gate):
    failed_run(gate.baseline, "fpn", "out of memory")
    detector_run(gate.results, "fpn", GOOD)
    assert gate() == 1


def test_a_missing_row_fails_unless_the_gate_is_narrowed(gate):
    gate.both()
    detector_run(gate.baseline, "ssd", GOOD)
    detector_run(gate.results, "new", POOR)
    assert (gate(), gate.failed) == (1, {"run"})
    assert (gate("--models", "fpn", "--suite", "neu_det"), "Not gated" in gate.said) == (0, True)
    detector_run(gate.baseline, "fpn", GOOD, profile="standard")
    assert (gate("--models", "fpn"), gate("--models", "fpn", "--profile", "quick")) == (1, 0)
    assert (gate("--models", "fnp"), "Did you mean 'fpn'" in gate.said) == (2, True)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"data": "edited"}, "images or labels differ"),
        ({"split": "other"}, "split or its groups differ"),
        ({"scoring": scoring_rule(300)}, "max_detections is 100 against 300"),
    ],
)
def test_a_changed_protocol_is_named_even_beside_an_older_run_that_would_pass(gate, change, message):
    changed = gate.both().record.protocol.model_copy(update=change)
    detector_run(gate.results, "fpn", GOOD, protocol=changed, created=LATER)
    assert (gate(), message in gate.said) == (2, True)


def test_rows_on_two_of_the_users_data_sets_are_gated_apart(gate):
    for name, after, created in ("line_1", POOR, LATER), ("line_2", GOOD, LATEST):
        protocol = Protocol(data=name, split="", classes=NEU_CLASSES, scoring=scoring_rule(100))
        gate.both(
            after=after, suite="custom", dataset=DataSummary(name=name), protocol=protocol, created=created
        )
    assert gate() == 1
    assert [row["checks"][0]["status"] for row in gate.outcome["rows"]] == ["failed", "passed"]


def test_nothing_to_compare_says_what_each_side_has(gate):
    assert (gate(), "holds no runs" in gate.said) == (2, True)
    detector_run(gate.baseline, "fpn", GOOD)
    detector_run(gate.results, "fpn", GOOD, profile="smoke")
    assert (gate(), "profile quick" in gate.said, "profile smoke" in gate.said) == (2, True, True)


@pytest.mark.parametrize(
    ("file", "content"), [(RECORD, "{"), (RECORD, '{"schema_version": 99}'), ("matches.npz", "")]
)
def test_a_damaged_or_newer_record_is_named(gate, file, content):
    gate.both()
    broken = detector_run(gate.results, "fpn", GOOD, seed=1).folder
    (broken / file).write_text(content)
    assert (gate(), broken.name in gate.said) == (2, True)


def test_floors(gate):
    gate.both(before=0.7, after=0.7)
    assert gate("--floor", 30, "--floor", "crazing=30") == 0
    assert (gate("--floor", 99, "--floor", "crazing=99"), len(gate.failed)) == (1, 2)
    for floor, message in ("0.6", "such as 60"), ("crazng=50", "Did you mean 'crazing'"), ("high", "POINTS"):
        assert (gate("--floor", floor), message in gate.said) == (2, True)


def test_latency_is_gated_on_request_and_on_equal_hardware_only(gate):
    detector_run(gate.baseline, "fpn", GOOD, ms=10)
    detector_run(gate.results, "fpn", GOOD, ms=13)
    assert (gate(), gate("--max-slowdown", 40), gate("--max-slowdown", 20)) == (0, 0, 1)
    detector_run(
        gate.results, "fpn", GOOD, ms=13, hardware=Hardware(processor="Slide rule", threads=2), created=LATER
    )
    assert (gate("--max-slowdown", 20), gate.statuses["latency"]) == (0, "skipped")


def test_another_precision_is_no_slowdown_unless_the_same_precision_is_slower(gate):
    def on(precision, fp32_ms):
        timed = {"openvino fp32": fp32_ms, "openvino int8": fp32_ms / 1.7}
        return Runtime(name="openvino", precision=precision, validation_ms=timed)

    detector_run(gate.baseline, "fpn", GOOD, ms=10, runtime=on("int8", 17))
    detector_run(gate.results, "fpn", GOOD, ms=17, runtime=on("fp32", 18))
    assert gate("--max-slowdown", 20) == 0
    detector_run(gate.results, "fpn", GOOD, ms=17, runtime=on("fp32", 25), created=LATER)
    assert (gate("--max-slowdown", 20), gate.failed) == (1, {"latency"})


def test_a_model_that_can_no_longer_be_quantised_is_judged_by_its_latency(gate):
    fp32 = {"openvino fp32": 17}
    int8 = Runtime(name="openvino", precision="int8", validation_ms=fp32 | {"openvino int8": 10})
    detector_run(gate.baseline, "fpn", GOOD, ms=10, runtime=int8)
    only_fp32 = Runtime(name="openvino", precision="fp32", validation_ms=fp32)
    detector_run(gate.results, "fpn", GOOD, ms=17, runtime=only_fp32)

    assert (gate("--max-slowdown", 20), gate.failed) == (1, {"latency"})


@pytest.mark.parametrize(
    ("drop", "newly_int8", "status"),
    [(0.008, 0, "failed"), (0.008, 1 / 3, "failed"), (0.008, 1, "passed"), (0.03, 1, "failed")],
)
def test_the_loss_that_int8_may_cost_is_no_regression(drop, newly_int8, status):
    draws = np.random.default_rng(0).normal(0, 0.02, 2000).astype(np.float32)
    before, after = (
        {None: Estimate([Bootstrapped(value, value + draws, 5000, 2e-4, 300, 300)])}
        for value in (0.7, 0.7 - drop)
    )
    assert next(check_scores(task_named("sequence"), before, after, newly_int8=newly_int8)).status == status


def test_classifiers_are_gated_by_variant_and_test_set(gate):
    for folder, aperiodic in (gate.baseline, 20), (gate.results, 80):
        strip_run(folder, "vgg16", "original", paper=20, aperiodic=aperiodic)
        strip_run(folder, "vgg16", "amplified", paper=10, aperiodic=20, created=LATER)
    assert (gate(), gate.failed) == (1, {"accuracy on aperiodic"})
    strip_run(gate.results, "vgg16", "amplified", paper=50, aperiodic=20, created=LATEST)
    assert (gate(), "accuracy" in gate.failed) == (1, True)


def test_markdown_and_junit_hold_the_failures_and_keep_names_as_text(gate, tmp_path):
    name, files = (
        "<script>|a_b&c\x07",
        ("--markdown", tmp_path / "a/gate.md", "--junit", tmp_path / "gate.xml"),
    )
    assert gate(*files) == 2
    assert ElementTree.parse(files[3]).getroot().get("errors") == "2"
    gate.both(name, after=POOR)
    assert gate(*files) == 1
    root, summary = ElementTree.parse(files[3]).getroot(), files[1].read_text()
    assert {case.get("name") for case in root.iterfind(".//testcase[failure]")} == gate.failed
    assert int(root.get("failures")) == summary.count("**FAIL**") == len(gate.failed)
    assert root[0].get("name").startswith("<script>|a_b&c ")
    assert r"\<script\>\|a_b\&c" in summary
    shown = bench("gate", "--baseline", gate.baseline, "--results", gate.results).stdout
    assert (shown.count("FAIL"), "\x07" in shown) == (len(gate.failed), False)


def test_a_newer_experiment_in_the_baseline_does_not_lower_the_bar(gate):
    gate.both(after=POOR)
    detector_run(gate.baseline, "fpn", POOR, recipe="short", overrides={"steps": 5}, created=LATER)
    assert gate() == 1


def test_results_on_a_data_set_that_the_baseline_lacks_are_listed(gate):
    gate.both(suite="custom", dataset=DataSummary(name="line_1"))
    other = Protocol(data="line_2", split="", classes=NEU_CLASSES, scoring=scoring_rule(100))
    detector_run(
        gate.results, "fpn", POOR, suite="custom", dataset=DataSummary(name="line_2"), protocol=other
    )
    assert gate() == 0
    assert ["line_2" in note for note in gate.outcome["notes"]] == [True]


def test_a_folder_is_no_baseline_for_itself_but_may_be_held_to_a_floor(gate):
    gate.both()
    gate.baseline = gate.results
    assert (gate(), "both the baseline and the results" in gate.said) == (2, True)
    assert (gate("--floor", 10), gate("--floor", 99.9)) == (0, 1)


def test_a_limit_that_could_not_fail_is_not_counted_as_passed(gate):
    gate.both()
    assert (gate("--max-drop", 100), gate.statuses["mAP50, hard limit"]) == (0, "skipped")


def test_the_gates_files_replace_only_its_own_and_suit_jenkins(gate, tmp_path):
    gate.both()
    files = "--markdown", tmp_path / "gate.md", "--junit", tmp_path / "gate.xml"
    assert (gate(*files), gate(*files)) == (0, 0)
    assert "skipped" not in ElementTree.parse(files[3]).getroot().attrib
    assert tmp_path.name not in files[1].read_text().replace("\\", "")
    (tmp_path / "labels.xml").write_text("<annotations/>")
    for option in files[::2]:
        assert gate(option, tmp_path / "labels.xml") == 2
    assert (tmp_path / "labels.xml").read_text() == "<annotations/>"


def test_the_gate_judges_the_run_that_was_asked_for_last(project):
    verdicts = []
    for rate in (0, 0.2, 0, 0.2):
        project.run("--set", f"rate={rate}")
        verdicts.append(bench("gate", "--baseline", "results", "--floor", 50).exit_code)
    assert (verdicts, len(project.fits())) == ([1, 0, 1, 0], 2)


def test_a_run_from_a_clock_that_is_ahead_does_not_outrank_a_later_request(project):
    project.run()
    (good,) = project.runs()
    write_record(good.record.model_copy(update={"created": datetime(2999, 1, 1, tzinfo=UTC)}), good.folder)
    project.run("--set", "rate=0")
    assert bench("gate", "--baseline", "results", "--floor", 50).exit_code == 1
