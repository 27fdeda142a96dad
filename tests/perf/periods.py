"""How often the period finder is right, how often it sees a series in clutter, and how long it takes.

python -m tests.perf.periods [--coils 200] [--only accuracy|clutter|speed]
"""

import argparse
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

from bench.periods.finder import find_series
from tests.support.coils import bursts, clutter, series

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
    parts = {"accuracy": accuracy, "clutter": false_series, "speed": speed}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--coils", type=int, default=200)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--only", choices=parts)
    options = parser.parse_args()
    for part in [options.only] if options.only else parts:
        parts[part](options.coils, options.seed)
