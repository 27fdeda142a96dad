"""Compares the peak memory of `bench run` on 968 frames of 1024x4096 with that on 100.

    python tests/perf/memory.py [--models millnet] [--profile quick] [--steps 200] [--frames 100 968]

The frames are generated: noise with dark spots. The default run draws 1,600 crops, so it touches every
training frame. It needs about 5 GB of scratch disk. Target: within 20%.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import cv2
import numpy as np
import psutil

from bench.records.store import read_runs

HEIGHT, WIDTH = 1024, 4096
SPLITS = ("train",) * 7 + ("val",) + ("test",) * 2
SPOTS = 4
TARGET = 1.2


def write_frames(folder, count):
    rng = np.random.default_rng(0)
    for number in range(count):
        frame, lines = cv2.blur(rng.integers(90, 170, (HEIGHT, WIDTH), np.uint8), (3, 9)), []
        for _ in range(SPOTS):
            x, y, radius = (
                int(rng.integers(*span)) for span in ((30, WIDTH - 30), (30, HEIGHT - 30), (8, 24))
            )
            cv2.circle(frame, (x, y), radius, 50, -1)
            lines.append(f"0 {x / WIDTH} {y / HEIGHT} {2 * radius / WIDTH} {2 * radius / HEIGHT}\n")
        images, labels = (folder / part / SPLITS[number % len(SPLITS)] for part in ("images", "labels"))
        images.mkdir(parents=True, exist_ok=True)
        labels.mkdir(parents=True, exist_ok=True)
        cv2.imwrite(str(images / f"{number}.jpg"), frame)
        (labels / f"{number}.txt").write_text("".join(lines))
    (folder / "classes.txt").write_text("roll_mark\n")


def measure(count, options):
    """Megabytes: the worker's exact peak, and the sampled peak of all the command's processes together."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        write_frames(folder / "data", count)
        command = [sys.executable, "-m", "bench", "run", "--suite", "csu_steel", "--data", folder / "data"]
        command += [
            "--models",
            options.models,
            "--profile",
            options.profile,
            "--set",
            f"steps={options.steps}",
        ]
        # A compiled network that the first run left in the cache would flatter the second.
        environment = os.environ | {
            "BENCH_CACHE": str(folder / "cache"),
            "BENCH_SPLITS": str(folder / "splits"),
        }
        driver = psutil.Popen(
            [*command, "--out", folder / "results"], stdout=subprocess.DEVNULL, env=environment
        )
        together = 0
        while driver.poll() is None:
            with suppress(psutil.NoSuchProcess):
                processes = (driver, *driver.children(recursive=True))
                together = max(together, sum(process.memory_info().rss for process in processes))
            time.sleep(0.05)
        if driver.returncode:
            sys.exit(f"bench run failed on {count} frames.")
        return max(run.record.peak_memory_mb for run in read_runs(folder / "results")[0]), together / 2**20


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--models", default="millnet")
    parser.add_argument("--profile", default="quick")
    parser.add_argument("--steps", type=int, default=200)
    parser.add_argument("--frames", type=int, nargs=2, default=[100, 968])
    options = parser.parse_args()
    few, many = (measure(count, options) for count in options.frames)
    for name, small, large in zip(("worker", "all processes"), few, many, strict=True):
        verdict = "within" if large / small <= TARGET else "NOT within"
        print(
            f"{name}: {small:.0f} MB on {options.frames[0]} frames, {large:.0f} MB on {options.frames[1]}: "
            f"{large / small:.2f} times, {verdict} 20%"
        )


if __name__ == "__main__":
    main()
