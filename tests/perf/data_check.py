"""Times `bench data check`, start-up included, on 200x200 JPEGs with VOC labels. One in ten overlaps another.

python -m tests.perf.data_check [--images 18000] [--overlaps]
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import cv2
import numpy as np

from tests.support.layouts import CLASSES, Picture, voc_text


def write_set(folder, count):
    folder.mkdir()
    random = np.random.default_rng(0)
    for index in range(count):
        if index % 10 != 1:
            steel = cv2.GaussianBlur(random.integers(0, 256, (200, 280), np.uint8), (3, 3), 0)
        left = 80 * (index % 10 == 1)
        cv2.imwrite(str(path := folder / f"{index}.jpg"), np.dstack([steel[:, left : left + 200]] * 3))
        boxes = [(name, 10 * place, 20, 90, 150) for place, name in enumerate(CLASSES[: 2 + index % 2])]
        path.with_suffix(".xml").write_text(voc_text(Picture(path, 200, 200, boxes, "train"), path.name))


def check(folder, label, *options):
    command = [sys.executable, "-m", "bench", "data", "check", folder / "data", "--json", *options]
    places = {"BENCH_CACHE": str(folder / "cache"), "BENCH_SPLITS": str(folder / "splits")}
    start, cpu = time.perf_counter(), sum(os.times()[2:4])
    found = json.loads(
        subprocess.run(command, env=os.environ | places, capture_output=True, check=True).stdout
    )
    pairs = "" if found["overlaps"] is None else f", {len(found['overlaps'])} overlapping pairs"
    seconds = f"{time.perf_counter() - start:.1f} s ({sum(os.times()[2:4]) - cpu:.1f} s of CPU)"
    print(f"{label}: {seconds}; {found['images']} images, {found['boxes']} boxes{pairs}", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--images", type=int, default=18_000)
    parser.add_argument("--overlaps", action="store_true", help="also time the overlap search")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        write_set(Path(scratch) / "data", options.images)
        check(Path(scratch), "first check", "--no-overlaps")
        check(Path(scratch), "second check", "--no-overlaps")
        if options.overlaps:
            check(Path(scratch), "with the overlap search", "--overlaps")
