import json
from dataclasses import replace

import numpy as np
import pytest

from bench.records.schema import CORRUPTED, Evaluation
from bench.records.store import add_evaluations, table_file
from bench.scoring.table import MatchTable
from bench.tasks.detection.corruptions import CORRUPTIONS, CorruptedSample
from tests.support.boxes import sample
from tests.support.coco_files import bench
from tests.support.made_up_runs import detector_run


@pytest.mark.parametrize("shape", [(40, 30, 1), (40, 30, 3), (1, 1, 1)])
@pytest.mark.parametrize("name", CORRUPTIONS)
def test_a_corruption_repeats_and_keeps_the_contract_of_an_image(name, shape):
    image = np.random.default_rng(0).integers(0, 256, shape, np.uint8)
    kept, corruption = image.copy(), CORRUPTIONS[name]
    first = corruption.apply(image)
    assert first.dtype == np.uint8 and first.shape == (corruption.rows(shape[0]), *shape[1:])
    assert (first == corruption.apply(image)).all() and (image == kept).all()


def test_the_strengths_are_those_that_published_scores_rest_on():
    dot, grey = np.zeros((21, 21, 1), np.uint8), np.full((200, 200, 1), 100, np.uint8)
    dot[10, 10] = 255

    def spread(name):
        return [len(set(axis)) for axis in np.nonzero(CORRUPTIONS[name].apply(dot)[..., 0])]

    assert spread("defocus") == [5, 5] and spread("motion_blur") == [7, 1]
    noisy, dim, uneven = (CORRUPTIONS[name].apply(grey) for name in ("noise", "dimming", "uneven_light"))
    assert (noisy.mean(), noisy.std()) == pytest.approx((100, 8), abs=0.1) and (dim == 60).all()
    assert sorted(uneven[7, [0, -1], 0]) == [50, 125] and (uneven == uneven[0]).all()


def test_boxes_stretch_with_the_image():
    one = CorruptedSample.of(sample("a", [(5, 40, 9, 80)], [0], size=(60, 100)), CORRUPTIONS["stretch"])
    assert (one.width, one.height, one.boxes.tolist()) == (60, 125, [[5, 50, 9, 100]])


def corrupt(run, scratch):
    """Under noise it finds nothing in the first ten images. The other corruptions cost nothing."""
    scratch.mkdir(exist_ok=True)
    table = MatchTable.load(run.table())
    found = table.detections
    blind = replace(table, detections=found._make(column[found.image >= 10] for column in found))
    for name in CORRUPTIONS:
        (blind if name == "noise" else table).save(scratch / table_file(CORRUPTED + name))
    scored = {CORRUPTED + name: Evaluation() for name in CORRUPTIONS}
    return add_evaluations(run, run.record.model_copy(update={"evaluations": scored}), scratch)


def test_losses_are_paired_by_image_and_by_seed(tmp_path):
    results = tmp_path / "results"
    runs = [detector_run(results, "a", skill, seed=seed) for seed, skill in enumerate([0.3, 0.9, 0.6])]
    detector_run(results, "b", 0.2)
    for run in runs[:2]:
        corrupt(run, tmp_path / "scratch")
    first, second = json.loads(bench("report", "--results", results, "--json").stdout)
    losses = first["robustness"]
    assert second["robustness"] is None and losses["seeds"] == [0, 1]
    assert losses["clean"] == pytest.approx(np.mean([run.record.metrics["map50"] for run in runs[:2]]))
    assert [losses["dimming"][key] for key in ("delta", "low", "high")] == [0, 0, 0]
    assert losses["noise"]["low"] < losses["noise"]["delta"] < -0.05
    assert losses["mean"]["delta"] == pytest.approx(losses["noise"]["delta"] / 6)

    runs[0].table(CORRUPTED + "noise").write_bytes(b"cut")
    result = bench("report", "--results", results, "--all")
    assert "matches_test_noise.npz" in result.output and "Sensor noise" not in result.output
