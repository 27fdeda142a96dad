"""2,000 paired draws for 8 models on a test set of NEU-DET's size, from match tables on disk to ranks.

python -m tests.perf.leaderboard
"""

import tempfile
import time
from itertools import combinations
from pathlib import Path

from bench.leaderboard.boards import build_leaderboard
from tests.support.made_up_runs import detector_run, scattered


def measure() -> float:
    """Seconds for every interval, the ranks and all 28 comparisons, at 100 detections an image."""
    with tempfile.TemporaryDirectory() as folder:
        samples = scattered(images=420)
        runs = [detector_run(Path(folder), f"model{n}", 0.5 + n / 20, samples, clutter=98) for n in range(8)]
        start = time.perf_counter()
        (board,), _ = build_leaderboard(runs)
        board.ranking()
        for row in board.rows:
            for part in (None, *row.parts):
                row.interval(part)
        for first, second in combinations(board.rows, 2):
            first.compare(second)
        return time.perf_counter() - start


if __name__ == "__main__":
    print(f"{measure():.2f} s")
