"""How often the period finder is right, how often it sees a series in clutter, and how long it takes.

python -m tests.perf.periods [--coils 200] [--only accuracy|clutter|clean|planted|detectors|watcher|speed]
"""

import argparse
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

from bench.core.detection import Detections
from bench.periods.detections import recurring_boxes
from bench.periods.finder import find_series
from bench.periods.watcher import RollWatcher
from bench.records.reference import REFERENCE_RUNS
from bench.records.store import read_runs
from bench.scoring.table import MatchTable
from tests.support.coils import HEIGHT, SCALE, boxed, bursts, clean_coil, clutter, searched, series, watched

CLUTTER = {
    "even": clutter,
    "in bursts": bursts,
    "in a 200 mm band": lambda rng, count, length: clutter(rng, count, length, (600, 800)),
    "in the marks' own lane": lambda rng, count, length: clutter(rng, count, length, (690, 710)),
}
# Turns of the roll, the kind of clutter, and what differs from `series`'s defaults.
DAMAGED = [
    (10, "even", {}),
    (15, "even", {}),
    (20, "even", {}),
    (50, "even", {}),
    (200, "even", {}),
    (50, "even", {"slips": True}),
    (50, "even", {"scatter": 10.0}),
    (50, "even", {"missed": 0.6}),
    (50, "in bursts", {}),
    (50, "in a 200 mm band", {}),
    (50, "in the marks' own lane", {"drift": 0.0}),
    (200, "in the marks' own lane", {"drift": 0.0}),
]


def accuracy(coils, seed):
    print("30% missed, 1% jitter, ten times as much clutter; periods of 0.3 to 5 m")
    for case, (turns, kind, changes) in enumerate(DAMAGED):
        rng, right, spurious = np.random.default_rng((seed, case)), 0, 0
        for _ in range(coils):
            period = np.exp(rng.uniform(np.log(300), np.log(5000)))
            marks = series(rng, period, turns, **changes)
            found = find_series(*np.vstack([marks, CLUTTER[kind](rng, 10 * len(marks), period * turns)]).T)
            true = [abs(one.period_mm / period - 1) < 0.01 for one in found]
            right += any(true[:1])
            spurious += len(found) > any(true)
        print(f"  {turns:4} turns, clutter {kind} {changes or ''}: ", end="")
        print(f"period within 1% in {right / coils:.1%}, another series in {spurious / coils:.1%}")


def false_series(coils, seed):
    print("Clutter only")
    for case, (kind, draw) in enumerate(CLUTTER.items()):
        for count in (100, 1000):
            rng = np.random.default_rng((seed, case, count))
            seen = sum(
                bool(find_series(*draw(rng, count, count * rng.uniform(40, 700)).T)) for _ in range(coils)
            )
            print(f"  {count:4} marks, {kind}: a series in {seen / coils:.1%}")


def clean_coils(coils, seed):
    print("Clean coils of 8 to 100 frames, with edge and tile artefacts, long scratches and stray boxes")
    recurring = whole = following = 0
    for coil in range(coils):
        rng = np.random.default_rng((seed, coil))
        rows = clean_coil(rng, rng.integers(8, 101))
        found = searched(recurring_boxes, rows)
        recurring += bool(found)
        whole += any(one.is_roll for one in found)
        following += any(alarm.series.is_roll for alarm in watched(rows))
    print(
        f"  of {coils}, a series in {recurring}; a false roll in {whole}, and in {following} while watching"
    )


def planted_rolls(coils, seed):
    print("The same coils with a roll: 30% missed, 1% jitter, periods of 0.3 to 5 m, 2 stray boxes a frame")
    for turns in (10, 20, 50):
        counts, delays = np.zeros(3), []
        for coil in range(coils):
            rng = np.random.default_rng((seed, turns, coil))
            period = np.exp(rng.uniform(np.log(300), np.log(5000)))
            marks = boxed(rng, series(rng, period, turns))
            rows = np.vstack([marks, clean_coil(rng, int(period * turns / HEIGHT) + 2, faint=2)])

            def is_it(one, period=period):
                return abs(one.period_mm / period - 1) < 0.01 and abs(one.across_mm - 700) < 50

            found = list(filter(is_it, searched(recurring_boxes, rows)))
            alarms = [one.frame for one in watched(rows) if is_it(one.series) and one.series.is_roll]
            counts += bool(found), any(one.is_roll for one in found), bool(alarms)
            delays += [(frame + 1) * HEIGHT / period for frame in alarms[:1]]
        series_seen, roll, alarm = counts / coils
        print(f"  {turns} turns: a series in {series_seen:.1%}, a roll in {roll:.1%}; ", end="")
        print(f"while watching in {alarm:.1%}, after a median of {np.median(delays):.0f} turns")


def detectors(coils, seed):
    print("The reference detectors' own boxes, with the test frames shuffled so that no roll is left")
    runs = [run for run in read_runs(REFERENCE_RUNS)[0] if run.record.suite == "csu_steel"]
    tables = [MatchTable.load(run.table()) for run in runs if run.record.status == "ok"]
    recurring = false = 0
    for coil in range(coils):
        table = tables[coil % len(tables)]
        boxes = table.detections
        frames = np.random.default_rng((seed, coil)).permutation(len(table.images.name))[boxes.image]
        found = [
            one
            for rows in table.class_rows
            for one in recurring_boxes(frames[rows], boxes.box[rows], boxes.score[rows], HEIGHT, SCALE)
        ]
        recurring, false = recurring + bool(found), false + any(one.is_roll for one in found)
    print(f"  of {coils}, a series in {recurring}; a false roll in {false}")


def watcher(_, seed):
    print("CPU time of watching 1,000 frames of stray boxes")
    for classes, boxes in (1, 2), (1, 40), (7, 40):
        rng, watch, start = np.random.default_rng(seed), RollWatcher(HEIGHT, SCALE), time.process_time()
        for frame in range(1000):
            rows = boxed(rng, clutter(rng, classes * boxes, HEIGHT))
            watch.add(frame, Detections(rows[:, 1:5], rows[:, 5], np.arange(len(rows)) % classes))
        print(f"  {classes} classes of {boxes} boxes a frame: {time.process_time() - start:.1f} ms a frame")


def speed(_, seed):
    print("`bench periods` on 100,000 marks, start-up included")
    rng = np.random.default_rng(seed)
    several = [series(rng, period, int(1e6 / period), lane=period / 2) for period in range(400, 2900, 200)]
    cases = {
        "13 series and clutter in 1 km": np.vstack([*several, clutter(rng, 100_000, 1e6)]),
        "one series and ten times the clutter": np.vstack(
            [series(rng, 900, 13_000), clutter(rng, 100_000, 1.17e7)]
        ),
        "one series and nothing else": series(rng, 900, 100_000, missed=0),
        "clutter in one lane": clutter(rng, 100_000, 1e6, (690, 710)),
    }
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "marks.csv"
        for name, marks in cases.items():
            np.savetxt(path, marks[:100_000], "%.1f", ",", header="along_mm,across_mm", comments="")
            start = time.perf_counter()
            command = [sys.executable, "-m", "bench", "periods", str(path), "--json"]
            output = subprocess.run(command, capture_output=True, text=True, check=True).stdout
            print(f"  {name}: {time.perf_counter() - start:.2f} s, {output.count('period_mm')} series")


if __name__ == "__main__":
    parts = {
        "accuracy": accuracy,
        "clutter": false_series,
        "clean": clean_coils,
        "planted": planted_rolls,
        "detectors": detectors,
        "watcher": watcher,
        "speed": speed,
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--coils", type=int, default=200)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--only", choices=parts)
    options = parser.parse_args()
    for part in [options.only] if options.only else parts:
        parts[part](options.coils, options.seed)
