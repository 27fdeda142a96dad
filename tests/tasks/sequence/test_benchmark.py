import numpy as np
import PIL.Image
import pytest

from bench import load, run
from bench.cards.suites import suite_card
from bench.core.errors import BadInput
from bench.core.sequences import Verdict
from bench.datasets.strips.loading import load_strip_data
from bench.records import store
from bench.records.scored_data import DataFinder
from bench.running.adapter_checks import BrokenContract
from bench.running.benchmark import DataRequest, load_benchmark
from bench.tasks.sequence.benchmark import checked_verdict
from bench.tasks.sequence.images import scored_strips
from bench.tasks.sequence.verdict_table import StripTable
from tests.support.strips import fill, save, strip_folders


class MarkFinder:
    """Knows every strip that holds a mark, and nothing of periods."""

    def __init__(self, tests):
        self.marked = {
            strip.tobytes()
            for each in tests
            for strip, row in zip(each, each.marks, strict=True)
            if row.any()
        }

    def predict(self, strip):
        return Verdict(float(strip.tobytes() in self.marked))


def task(variant):
    return load_benchmark(DataRequest(suite_card("periodic"), None, "smoke", variant))


def test_variants_share_a_protocol_and_state_their_own_counts():
    original, amplified, aperiodic = map(task, ("original", "amplified", "aperiodic"))
    assert original.protocol.hash == amplified.protocol.hash == aperiodic.protocol.hash
    assert (original.summary.counts["train"], amplified.summary.counts["train"]) == (32, 128)
    assert original.summary.composed and original.summary.simulated
    assert (
        "composed from simulated tiles" in original.summary.note and "not comparable" in original.summary.note
    )


@pytest.mark.parametrize(("variant", "accuracy"), [("amplified", 1.0), ("aperiodic", 0.5)])
def test_finding_marks_solves_the_papers_test_but_not_the_aperiodic_one(variant, accuracy, tmp_path):
    data = load_strip_data(None, "smoke")
    finder = MarkFinder([data.val(variant), *data.tests().values()])
    benchmark = task(variant)
    val, test = (
        [finder.predict(one.read()) for one in samples] for samples in benchmark.evaluations.values()
    )
    assert benchmark.headline(benchmark.evaluations["val"], val) == accuracy
    assert benchmark.validation_scores(val)[None].value == accuracy
    assert benchmark.score("val", val, tmp_path / "val.npz")["accuracy"] == accuracy
    metrics = benchmark.score("test", test, tmp_path / "test.npz")
    assert metrics["accuracy"] == accuracy
    for name in ("accuracy", "counting_accuracy"):
        assert [test[name] for test in metrics["tests"].values()] == [1, 1, 0.5]


@pytest.mark.parametrize(
    ("output", "message"),
    [
        (0.7, "must return a Verdict"),
        (Verdict(float("nan")), "score must be a number from 0 to 1"),
        (Verdict(3.2), "score must be a number from 0 to 1"),
        (Verdict(0.5, attention=np.ones(12) / 12), "attention must be 10 numbers"),
        (Verdict(0.5, period=7), "period 7"),
    ],
)
def test_a_broken_verdict_is_named(output, message):
    with pytest.raises(BrokenContract, match=message):
        checked_verdict(output)


def test_a_suite_with_an_unknown_variant_is_refused():
    misspelt = suite_card("periodic").model_copy(update={"variants": ["amplifed"]})
    with pytest.raises(BadInput, match="Did you mean 'amplified'"):
        load_benchmark(DataRequest(misspelt, None, "smoke", "amplifed"))


def test_a_run_on_ready_made_strips_leads_back_to_them_until_they_change(tmp_path):
    data, results = strip_folders(tmp_path / "strips"), tmp_path / "results"
    run(
        "periodic",
        models=["vgg16_lstm_attention"],
        profile="smoke",
        data=str(data),
        out=results,
        runtime="torch",
    )
    (only,), _ = store.read_runs(results)
    record, table = only.record, StripTable.load(only.table())
    assert (record.status, record.variant, record.dataset.composed) == ("ok", "original", False)
    assert table.attention.shape == (4, 10)
    assert np.array_equal(scored_strips(DataFinder(str(data)), record)["paper"].labels, table.labels)
    fill(data / "positive", 1, seed=999, height=32, width=320)
    assert scored_strips(DataFinder(str(data)), record) is None


def test_a_run_on_deep_strips_predicts_on_them_upright_too(tmp_path):
    data = strip_folders(tmp_path / "strips")
    for path in data.rglob("*.png"):
        save(path, np.asarray(PIL.Image.open(path)).astype(np.uint16) * 16)
    run("periodic", "vgg16_lstm", profile="smoke", data=data, out=tmp_path / "results", runtime="torch")
    model, strip = load(tmp_path / "results"), data / "positive/0.png"
    assert model.predict(strip).score == model.predict(np.asarray(PIL.Image.open(strip)).T).score
