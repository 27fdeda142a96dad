"""Noisy images with and without a spot, and made-up runs of the anomaly task."""

import zlib

import numpy as np
import PIL.Image

from bench.records.schema import TEST, VALIDATION, Evaluation
from bench.records.store import table_file, write_run
from bench.tasks.anomaly.score_table import ScoreTable
from tests.support.made_up_runs import record

SIDE = 64
SPOT = np.s_[8:20, 40:52]


def write_images(folder, count, spotted=False, name="{:03}.png"):
    folder.mkdir(parents=True, exist_ok=True)
    random = np.random.default_rng(zlib.crc32("/".join([*folder.parts[-3:], name]).encode()))
    for number in range(count):
        image = random.integers(60, 100 + (number + 5) % 10, (SIDE, SIDE), np.uint8)
        image[SPOT] += np.uint8(120 * spotted)
        PIL.Image.fromarray(image).save(folder / name.format(number))
    return folder


def good_and_bad(root, good=40, bad=12):
    write_images(root / "good", good)
    write_images(root / "bad", bad, spotted=True)
    return root


def mvtec(root):
    write_images(root / "train/good", 24)
    write_images(root / "test/good", 8)
    mask = np.zeros((SIDE, SIDE), np.uint8)
    mask[SPOT] = 255
    for kind in ("cut", "hole"):
        write_images(root / "test" / kind, 6, spotted=True)
        (root / "ground_truth" / kind).mkdir(parents=True)
        for number in range(6):
            PIL.Image.fromarray(mask).save(root / "ground_truth" / kind / f"{number:03}_mask.png")
    return root


def anomaly_run(results, model, separation, samples, protocol, **fields):
    """Defective images score higher than good ones by `separation` standard deviations."""
    protocol = protocol.model_copy(update={"scoring": {"metric": "auroc"}})
    made = record(model, "anomaly", task="anomaly", protocol=protocol, **fields)
    random, tables = np.random.default_rng(made.seed), {}
    for name in (VALIDATION, TEST):
        scores = random.normal([separation * bool(len(one.labels)) for one in samples])
        tables[name] = ScoreTable.build(samples, protocol.classes, scores)
        made.evaluations.setdefault(name, Evaluation()).metrics = tables[name].summary()
    return write_run(
        results, made, lambda folder: [t.save(folder / table_file(name)) for name, t in tables.items()]
    )
