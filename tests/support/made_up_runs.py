"""Runs of made-up models of a chosen skill, written as real ones are, for the report's tests."""

from dataclasses import replace
from datetime import UTC, datetime
from itertools import product

import numpy as np

from bench.core.detection import Detections
from bench.core.sequences import AIMS, Verdict
from bench.records.schema import (
    TEST,
    VALIDATION,
    DataSummary,
    Hardware,
    Latency,
    ModelSummary,
    Protocol,
    Record,
    Runtime,
)
from bench.records.store import table_file, write_run
from bench.scoring.matching import match
from bench.scoring.metrics import summarise
from bench.scoring.protocol import scoring_rule
from bench.tasks.sequence.verdict_table import StripTable, summarise_strips
from tests.support.boxes import sample

NEU_CLASSES = ("crazing", "inclusion", "patches", "pitted_surface", "rolled-in_scale", "scratches")
IMAGENET = {"pretrained": True, "pretrained_on": "ImageNet"}


def record(model, suite="neu_det", seed=0, ms=10.0, title=None, classes=NEU_CLASSES, ious=(), **fields):
    steps = np.arange(10.0, 210, 10)
    losses = {name: (3 / np.sqrt(steps)).tolist() for name in ("total", "roi_cls", "roi_box")}
    defaults = {
        "status": "ok",
        "task": "detection",
        "profile": "quick",
        "created": datetime(2025, 1, 1, tzinfo=UTC),
        "command": f"bench run --suite {suite} --models {model} --seeds {seed} --device cpu",
        "dataset": DataSummary(name=suite),
        "protocol": Protocol(data=suite, split="", classes=list(classes), scoring=scoring_rule(100, ious)),
        "about": ModelSummary(
            title=title or model.upper(), backbone="ResNet-18", **IMAGENET, parameters=1_230_000
        ),
        "departures": None if fields.get("imported") else {},
        "recipe": model,
        "hardware": Hardware(processor="Abacus", threads=2),
        "runtime": Runtime(name="torch", precision="fp32"),
        "train_seconds": 60,
        "losses": {"step": steps.tolist(), **losses},
    }
    fields = defaults | fields
    latency = fields.pop("latency_ms", Latency(p50=ms, p95=1.5 * ms, p99=2 * ms, samples=100))
    fields.setdefault("training_hardware", fields["hardware"])
    fields.setdefault("evaluations", {TEST: {"latency_ms": latency}})
    return Record(suite=suite, model=model, seed=seed, **fields)


def scattered(classes=6, images=60):
    """Two defects an image, and each image its own group."""
    boxes = [(10, 10, 35, 35), (60, 80, 160, 180)]
    return [sample(f"{n}.png", boxes, [n % classes, (n // 2) % classes]) for n in range(images)]


def coils(count=8, frames=6):
    """Frames of 1000x400 with a mark of class 0 every 400 rows, and one box of class 1."""
    samples = []
    for coil, frame in product(range(count), range(frames)):
        marks = [(200, top, 220, top + 20) for top in range((100 - 1000 * frame) % 400, 1000, 400)]
        boxes, labels = [*marks, (20, 300, 120, 400)], [0] * len(marks) + [1]
        one = sample(f"{coil}-{frame}.png", boxes, labels, f"coil{coil}", (400, 1000))
        samples.append(replace(one, coil=one.group, frame=frame))
    return samples


def detect(samples, classes, skill, rng, clutter=2):
    """A share `skill` of the true boxes gets a high score, the others a faint one, among faint clutter."""
    for one in samples:
        seen = np.where(rng.random(len(one.labels)) < skill, rng.uniform(0.5, 1, len(one.labels)), 0.02)
        corners = rng.random((clutter, 2)) * (one.width - 30, one.height - 30)
        yield Detections(
            np.vstack([one.boxes + rng.normal(0, 0.4, one.boxes.shape), np.hstack([corners, corners + 30])]),
            np.concatenate([seen, 0.03 + 0.7 * rng.random(clutter) ** (4 * clutter)]),
            np.concatenate([one.labels, rng.integers(classes, size=clutter)]),
        )


def detector_run(results, model, skill, samples=None, val=None, clutter=2, **fields):
    made = record(model, **fields)
    classes, ious = made.protocol.classes, made.protocol.scoring["ious"][10:]
    samples = samples or scattered(len(classes))
    rng = np.random.default_rng([made.seed, round(1000 * skill)])
    tables = {
        name: match(split, classes, list(detect(split, len(classes), skill, rng, clutter)), 100, ious)
        for name, split in ((TEST, samples), (VALIDATION, val or samples))
        if name == TEST or not made.imported
    }
    made.evaluations[TEST].metrics = summarise(*tables.values())
    return write_run(
        results, made, lambda folder: [t.save(folder / table_file(name)) for name, t in tables.items()]
    )


def seeded_row(results, model, skill, seeds=3, **fields):
    """A row with repeated seeds, from which the others of its board learn the training noise."""
    return [detector_run(results, model, skill, seed=seed, **fields) for seed in range(seeds)]


def classifier_run(results, model, skill, data, variant="amplified", **fields):
    """`data` is the StripData whose test strips it pretends to have seen."""
    dataset = DataSummary(name=data.name, simulated=data.simulated, composed=True, counts={"train": 1200})
    protocol = Protocol(data=data.content, split="", classes=["negative", "positive"], scoring={})
    made = record(
        model,
        "periodic",
        task="sequence",
        variant=variant,
        protocol=protocol,
        **{"dataset": dataset} | fields,
    )
    rng, tests = np.random.default_rng([made.seed, round(1000 * skill)]), data.tests()
    verdicts = [
        Verdict(
            0.9 if label == (rng.random() < skill) else 0.1,
            rng.dirichlet(np.ones(10)) if "attention" in model else None,
        )
        for strips in tests.values()
        for label in strips.labels
    ]
    table = StripTable.build(tests, verdicts, AIMS[variant])
    made.evaluations[TEST].metrics = summarise_strips(table)
    return write_run(results, made, lambda folder: table.save(folder / table_file(TEST)))


def failed_run(results, model, cause, **fields):
    made = record(model, status="failed", failure={"cause": cause}, latency_ms=None, losses={}, **fields)
    return write_run(results, made, lambda folder: None)
