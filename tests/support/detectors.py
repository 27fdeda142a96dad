"""A statistical model of test sets and detectors, whose true scores can be had by drawing a huge test set."""

from dataclasses import dataclass

import numpy as np

from bench.core.sequences import AIMS
from bench.records.store import write_run
from bench.scoring.matching import Predictions, match_predictions
from bench.tasks.sequence.verdict_table import StripTable, summarise_strips
from tests.support.boxes import sample
from tests.support.made_up_runs import record

CLASSES = ("crazing", "inclusion", "patches", "pitted", "scale", "scratches")
CLASS_EASE = np.array([-0.9, 0.0, 1.0, 0.2, -0.2, 0.9])
ALARMS_PER_IMAGE = 4


@dataclass(frozen=True)
class Detector:
    skill: float = 1.9
    seed_noise: float = 0.0
    """How much a seed moves the skill, for all classes together and again for each."""
    blind_to: int | None = None


class World:
    """A test set. The images of a group share their difficulty, and every detector meets the same lures."""

    def __init__(self, rng, groups, images_per_group=3):
        self.group = np.repeat(np.arange(groups), 1 + rng.poisson(images_per_group - 1, groups))
        counts = rng.poisson(2.3, len(self.group))
        image = np.repeat(np.arange(len(counts)), counts)
        favourite = rng.integers(len(CLASSES), size=groups)[self.group[image]]
        label = np.where(rng.random(len(image)) < 0.5, favourite, rng.integers(len(CLASSES), size=len(image)))
        left = 20.0 * (np.arange(len(image)) - (np.cumsum(counts) - counts)[image])
        box = left[:, None] * [1, 0, 1, 0] + [0, 0, 16, 16]
        cuts = np.cumsum(counts)[:-1]
        self.samples = [
            sample(f"{number}.png", boxes, labels, f"coil{self.group[number]}")
            for number, (boxes, labels) in enumerate(
                zip(np.split(box, cuts), np.split(label, cuts), strict=True)
            )
        ]
        lure_image = np.repeat(np.arange(len(counts)), ALARMS_PER_IMAGE)
        self.image = np.concatenate([image, lure_image])
        self.label = np.concatenate([label, rng.integers(len(CLASSES), size=len(lure_image))])
        self.box = np.concatenate([box, np.tile([0.0, 100, 16, 116], (len(lure_image), 1))])
        self.real = np.arange(len(self.image)) < len(image)
        difficulty = rng.normal(0, 0.35, groups)[self.group[self.image]]
        self.looks = rng.normal(0, 0.85, len(self.image)) + np.where(self.real, -difficulty, difficulty)

    def predictions(self, rng, detector):
        skill = (
            detector.skill + CLASS_EASE + detector.seed_noise * (rng.normal() + rng.normal(size=len(CLASSES)))
        )
        logit = self.looks + self.real * skill[self.label] + rng.normal(0, 0.35, len(self.looks))
        kept = (logit > 0) & (self.label != detector.blind_to)
        return Predictions(self.image[kept], self.label[kept], self.box[kept], np.tanh(logit[kept] / 4))

    def table(self, rng, detector):
        return match_predictions(self.samples, CLASSES, self.predictions(rng, detector), 100)


def strip_table(correct, groups, tests=None, headline="paper"):
    """The verdicts of a classifier that is right on these strips."""
    count = len(correct)
    nothing = np.zeros((count, 0), np.float16)
    return StripTable(
        headline=headline,
        tests=np.array(tests or [headline] * count),
        labels=np.ones(count, bool),
        scores=np.asarray(correct, np.float32),
        groups=np.asarray(groups).astype(str),
        patterns=np.full(count, ""),
        attention=nothing,
        mark_scores=nothing,
        periods=np.zeros(count, np.int8),
    )


def strip_run(results, model, variant, paper, aperiodic, **fields):
    """A classifier's run, with this many errors among the 200 strips of each test set."""
    correct = np.concatenate([np.arange(200) >= wrong for wrong in (paper, aperiodic)])
    table = strip_table(correct, np.arange(400) % 50, ["paper"] * 200 + ["aperiodic"] * 200, AIMS[variant])
    made = record(
        model,
        "periodic",
        task="sequence",
        variant=variant,
        evaluations={"test": {"metrics": summarise_strips(table)}},
        **fields,
    )
    return write_run(results, made, lambda folder: table.save(folder / "matches.npz"))
