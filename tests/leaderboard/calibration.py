"""How often the statistics are wrong, on simulated test sets and detectors whose true scores are known.

python -m tests.leaderboard.calibration coverage|ranks|normal|seeds|gate [TRIALS]
python -m tests.leaderboard.calibration reference    # the gate, on the reference runs' real seeds
"""

import sys
from collections import defaultdict
from functools import cache

import numpy as np

from bench.core.folders import PACKAGE
from bench.gating.checks import GateLimits, check_row, check_scores
from bench.leaderboard.ranking import rank
from bench.leaderboard.rows import seed_sets, whole_row
from bench.leaderboard.statistics import NO_TRAINING, Estimate, compare, interval, pooled_noise
from bench.records.store import read_runs
from bench.scoring.bootstrap import Bootstrapped, bootstrap_detections
from bench.scoring.metrics import map50
from bench.tasks.registry import task_named
from bench.tasks.sequence.verdict_table import bootstrap_strips
from tests.support.detectors import Detector, World, strip_table

STRONG, WEAK = 1.9, 1.7
# Seeds then differ by about one point of mAP, as they do on NEU-DET.
USUAL_SEED_NOISE = 0.05


def estimates(rng, world, detector, seeds):
    runs = [bootstrap_detections(world.table(rng, detector)) for _ in range(seeds)]
    return {part: Estimate([run[part] for run in runs]) for part in runs[0]}


@cache
def true_scores(samples):
    """From huge test sets. One alone is off by about 0.2 points, too much to judge 100 groups by."""
    rng = np.random.default_rng(0)
    worlds = (World(rng, groups=20_000) for _ in range(samples))
    return np.mean(
        [[map50(world.table(rng, Detector(s))) for s in (STRONG, WEAK)] for world in worlds], axis=0
    )


def map_coverage(trials, groups, seeds=1, seed_noise=0.0, samples=1):
    """Of the interval of one mAP50, and of a paired difference."""
    rng, (strong, weak), covered = np.random.default_rng(1), true_scores(samples), []
    for _ in range(trials):
        world = World(rng, groups)
        first, second = (estimates(rng, world, Detector(s, seed_noise), seeds)[None] for s in (STRONG, WEAK))
        one, pair = interval(first), compare(first, second)
        covered.append((one.low <= strong <= one.high, pair.low <= strong - weak <= pair.high))
    return np.mean(covered, axis=0)


def accuracy_coverage(trials, groups, accuracy=0.85, gain=0.05):
    """Each group of ten strips has an accuracy of its own, which both classifiers share."""
    rng, covered = np.random.default_rng(2), []
    for _ in range(trials):
        group = np.repeat(np.arange(groups), 10)
        chance = rng.beta(10 * accuracy, 10 * (1 - accuracy), groups)[group]
        first, second = (
            Estimate([bootstrap_strips(strip_table(rng.random(len(group)) < share * chance, group))[None]])
            for share in (1, 1 - gain / accuracy)
        )
        one, pair = interval(first), compare(first, second)
        covered.append((one.low <= accuracy <= one.high, pair.low <= gain <= pair.high))
    return np.mean(covered, axis=0)


def board(rows):
    """Those with one seed borrow the training noise of the others."""
    lent = pooled_noise(row.training for row in rows)
    return [Estimate(row.seeds, lent) if len(row.seeds) == 1 else row for row in rows]


def false_verdicts(trials, repeated, noises):
    """Between two equal models of one seed: the share of verdicts with borrowed noise, and without any.

    `repeated` rows of three seeds lend. `noises` is the seed noise of those rows, and of the two.
    """
    rng, wrong = np.random.default_rng(5), []
    for _ in range(trials):
        world = World(rng, 100)
        cases = [(noises[1], 1)] * 2 + [(noises[0], 3)] * repeated
        pair = board([estimates(rng, world, Detector(STRONG, noise), seeds)[None] for noise, seeds in cases])[
            :2
        ]
        bare = [Estimate(row.seeds, NO_TRAINING) for row in pair]
        wrong.append([compare(*rows).verdict != "tie" for rows in (pair, bare)])
    return np.mean(wrong, axis=0)


def false_rankings(trials, groups, seeds, seed_noise):
    """The share of boards of equal models, with these numbers of seeds, that show any difference."""
    rng, wrong = np.random.default_rng(3), 0
    for _ in range(trials):
        world = World(rng, groups)
        rows = board([estimates(rng, world, Detector(STRONG, seed_noise), count)[None] for count in seeds])
        wrong += any(place.best > 1 for place in rank(rows))
    return wrong / trials


def equal_models(rng, seeds, luck=0.005, training=0.009):
    """Like variants of one network, they differ only in each seed's luck on the images, and in training."""

    def seed():
        value = 0.7 + rng.normal(0, np.hypot(luck, training))
        return Bootstrapped(value, rng.normal(value, luck, 400), 10_000, 1e-4, 500, 500)

    return [Estimate([seed() for _ in range(count)]) for count in seeds]


def gate_failures(trials, groups, seed_noise, baseline=3, **change):
    """The share of one-seed runs that fail against a baseline of so many seeds, with the default limits."""
    rng, failed = np.random.default_rng(4), 0
    for _ in range(trials):
        world = World(rng, groups)
        before = estimates(rng, world, Detector(STRONG, seed_noise), baseline)
        after = estimates(rng, world, Detector(**{"skill": STRONG, "seed_noise": seed_noise} | change), 1)
        failed += any(
            check.status == "failed" for check in check_scores(task_named("detection"), before, after)
        )
    return failed / trials


def print_coverage(trials=1000):
    print("Coverage of 95% intervals: one score, paired difference")
    for case in (10, 1, 0), (30, 1, 0), (100, 1, 0), (30, 3, USUAL_SEED_NOISE):
        print(
            "  mAP50, {} groups, {} seeds, seed noise {}:".format(*case),
            map_coverage(trials, *case, samples=8),
        )
    for groups in 10, 30, 100:
        print(f"  accuracy, {groups} groups:", accuracy_coverage(trials, groups))


def print_ranks(trials=300):
    print("Boards of equal models that show a difference, 100 groups")
    for seeds, noise in ((3, *[1] * 7), 2 * USUAL_SEED_NOISE), ((3, 3, 3, 1, 1, 1), USUAL_SEED_NOISE):
        print(f"  seeds {seeds}, seed noise {noise}: {false_rankings(trials, 100, seeds, noise):.3f}")


def print_normal(trials=3000):
    print("Boards of equal models with normally distributed scores that show a difference")
    rng = np.random.default_rng(1)
    for seeds in (3, *[1] * 7), (3, 3, 3, 3, *[1] * 8):
        boards = (rank(equal_models(rng, seeds, training=0.02)) for _ in range(trials))
        print(f"  seeds {seeds}: {np.mean([any(place.best > 1 for place in one) for one in boards]):.3f}")


def print_seeds(trials=300):
    print("False verdicts between two equal rows of one seed: with borrowed noise, with the test set's alone")
    usual, double = USUAL_SEED_NOISE, 2 * USUAL_SEED_NOISE
    for case in (1, (double, double)), (2, (double, double)), (2, (usual, double)):
        print(
            "  {} rows lend; seed noise of those and of the two {}:".format(*case),
            false_verdicts(trials, *case),
        )


def print_gate(trials=400):
    print("Gate failures when only the seed changes")
    for case in (10, USUAL_SEED_NOISE), (100, USUAL_SEED_NOISE), (100, 2 * USUAL_SEED_NOISE):
        print("  {} groups, seed noise {}:".format(*case), f"{gate_failures(trials, *case):.3f}")
    print(f"  100 groups, a baseline of one seed: {gate_failures(trials, 100, USUAL_SEED_NOISE, 1):.3f}")
    print("Gate failures after a change, 100 groups")
    for change in {"skill": WEAK}, {"skill": 1.6}, {"blind_to": 0}:
        print(f"  {change}: {gate_failures(trials // 4, 100, USUAL_SEED_NOISE, **change):.2f}")


def print_reference():
    print("Gate failures of each reference seed against the other two of its row")
    outcomes = defaultdict(list)
    for runs in seed_sets(read_runs(PACKAGE.parent / "results" / "reference")[0]):
        for run in runs if len(runs) >= 3 else ():
            others = whole_row([other for other in runs if other is not run])
            checks = check_row(others, whole_row([run]), GateLimits(), rows=1)
            outcomes[run.record.task].append([check.name for check in checks if check.status == "failed"])
    for task, failed in outcomes.items():
        names = [name for names in failed for name in names]
        print(f"  {task}: {sum(map(bool, failed))} of {len(failed)}", *names, sep="; ")


if __name__ == "__main__":
    globals()[f"print_{sys.argv[1]}"](*map(int, sys.argv[2:]))
