"""What --folds tells apart, and how often its intervals are right, on simulated data with known true scores.

python -m tests.leaderboard.folds_calibration coverage|power|ranks [TRIALS]
python -m tests.leaderboard.folds_calibration reference  # what pooling costs, on real seeds
"""

import sys
from dataclasses import replace
from functools import cache

import numpy as np

from bench.core.detection import DetectionData
from bench.core.folders import PACKAGE
from bench.datasets.splits.folds import cut_into_folds
from bench.leaderboard.ranking import rank
from bench.leaderboard.rows import seed_sets
from bench.leaderboard.statistics import Estimate, compare, interval
from bench.records.store import read_runs
from bench.scoring.bootstrap import bootstrap_detections
from bench.scoring.matching import Predictions, match_predictions
from bench.scoring.metrics import map50
from bench.scoring.table import Matches, MatchTable
from bench.tasks.detection.pooling import concatenated
from tests.leaderboard.calibration import STRONG, USUAL_SEED_NOISE, WEAK
from tests.support.detectors import CLASSES, Detector, World

MISCALIBRATION = 0.1
"""Each model raises its scores to a power of its own, whose logarithm has this standard deviation."""


class FoldedWorld(World):
    def __init__(self, rng, groups, folds):
        super().__init__(rng, groups)
        data = DetectionData("world", CLASSES, tuple(self.samples), (), (), "")
        self.tests = [fold.test for fold in cut_into_folds(data, folds)]
        self.number = {sample: number for number, sample in enumerate(self.samples)}

    def fold_table(self, rng, detector, test):
        """Of a model that is trained for this fold alone."""
        place = np.full(len(self.samples), -1)
        place[[self.number[sample] for sample in test]] = np.arange(len(test))
        image, label, box, score = self.predictions(rng, detector)
        found = place[image], label, box, score ** rng.lognormal(0, MISCALIBRATION)
        return match_predictions(test, CLASSES, Predictions(*(one[found[0] >= 0] for one in found)), 100)

    def pooled(self, rng, detector, seeds=1):
        runs = []
        for _ in range(seeds):
            tables = [self.fold_table(rng, detector, test) for test in self.tests]
            runs.append(headline(concatenated(tables))._replace(folds=tuple(map(headline, tables))))
        return Estimate(runs)

    def one_split(self, rng, detector, seeds):
        return Estimate([headline(self.fold_table(rng, detector, self.tests[0])) for _ in range(seeds)])


def headline(table):
    return bootstrap_detections(table)[None]


@cache
def true_scores(seed_noise, worlds=4, models=6):
    """One model's expected score on endless images. Opposite seeds come in pairs, so their noise cancels."""
    rng, scores = np.random.default_rng(0), []
    for _ in range(worlds):
        world = World(rng, groups=10_000)
        for seed in rng.integers(2**32, size=models // 2):
            detectors = [Detector(skill, sign * seed_noise) for skill in (STRONG, WEAK) for sign in (1, -1)]
            scores.append([map50(world.table(np.random.default_rng(seed), one)) for one in detectors])
    return np.mean(np.reshape(scores, (-1, 2, 2)), axis=(0, 2))


def coverage(trials, groups, folds, seeds, seed_noise, truth=None):
    """Of the interval of one pooled mAP50, and of a paired difference."""
    rng, (strong, weak), covered = np.random.default_rng(5), truth or true_scores(seed_noise), []
    for _ in range(trials):
        world = FoldedWorld(rng, groups, folds)
        first, second = (world.pooled(rng, Detector(skill, seed_noise), seeds) for skill in (STRONG, WEAK))
        pair = compare(first, second)
        own = [
            one.low <= true <= one.high for one, true in ((interval(first), strong), (interval(second), weak))
        ]
        covered.append((np.mean(own), pair.low <= strong - weak <= pair.high))
    return np.mean(covered, axis=0)


def print_coverage(trials=300):
    print("Coverage of 95% intervals: one score, paired difference")
    for case in (
        (150, 5, 1, USUAL_SEED_NOISE),
        (150, 5, 1, 3 * USUAL_SEED_NOISE),
        (30, 3, 1, USUAL_SEED_NOISE),
        (60, 3, 2, USUAL_SEED_NOISE),
    ):
        label = "  {} groups, {} folds, {} seeds, seed noise {:g}:".format(*case)
        print(label, coverage(trials, *case).round(3), flush=True)


def print_power(trials=40):
    """500 groups hold 1,500 images, and a fifth of them are one test split, about as in NEU-DET."""
    rng, detectors = np.random.default_rng(6), [Detector(skill, USUAL_SEED_NOISE) for skill in (STRONG, 1.8)]
    results = {"one split, 3 seeds": [], "one split, 5 seeds": [], "5 folds, 1 seed": []}
    for _ in range(trials):
        world = FoldedWorld(rng, 500, 5)
        five = [world.one_split(rng, detector, 5) for detector in detectors]
        three = [Estimate(one.seeds[:3]) for one in five]
        pairs = three, five, [world.pooled(rng, detector) for detector in detectors]
        for found, pair in zip(results.values(), pairs, strict=True):
            found.append(compare(*pair))
    print(f"Of two models {100 * np.mean([one.delta for one in found]):.1f} points apart")
    for name, found in results.items():
        smallest = 100 * np.mean([one.smallest_difference for one in found])
        shown = np.mean([one.verdict == "better" for one in found])
        print(f"  {name}: tells them apart {shown:.0%} of the time, and needs {smallest:.1f} points")


def print_ranks(trials=100):
    rng, wrong = np.random.default_rng(7), 0
    for _ in range(trials):
        world = FoldedWorld(rng, 60, 5)
        rows = [world.pooled(rng, Detector(STRONG, 2 * USUAL_SEED_NOISE)) for _ in range(4)]
        wrong += any(place.best > 1 for place in rank(rows))
    print(f"Boards of four equal models, in 5 folds, that show a difference: {wrong / trials:.3f}")


def print_reference(trials=30):
    print("Points of mAP50 gained when each of three real seeds scores a third of the test images")
    rng = np.random.default_rng(8)
    for runs in seed_sets(read_runs(PACKAGE.parent / "results" / "reference")[0]):
        if len(runs) == 3 and runs[0].record.task == "detection":
            tables = [MatchTable.load(run.table()) for run in runs]
            group = np.unique(tables[0].images.group, return_inverse=True)[1]
            thirds = (rng.permutation(group.max() + 1)[group] for _ in range(trials))
            mixed = [map50(mixture(tables, (third + turn) % 3)) for third in thirds for turn in range(3)]
            gain = 100 * (np.mean(mixed) - np.mean(list(map(map50, tables))))
            print(f"  {runs[0].record.suite} {runs[0].record.model}: {gain:+.2f}")


def mixture(tables, source):
    """Each image with the detections of the table that `source` names for it."""
    parts = [
        [column[source[table.detections.image] == number] for column in table.detections]
        for number, table in enumerate(tables)
    ]
    found = Matches(*map(np.concatenate, zip(*parts, strict=True)))
    order = np.lexsort((-found.score, found.label))
    return replace(tables[0], detections=Matches(*(column[order] for column in found)))


if __name__ == "__main__":
    printers = {"coverage": print_coverage, "power": print_power, "ranks": print_ranks}
    (printers | {"reference": print_reference})[sys.argv[1]](*map(int, sys.argv[2:]))
