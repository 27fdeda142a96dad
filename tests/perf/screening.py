"""Times a screened run with and without its screen, on simulated frames: python -m tests.perf.screening RUN

RUN was made by `bench run --suite csu_steel --set screen=true`. Target: 60 ms on the mostly clean strip.
"""

import argparse
import copy
import math
import time
import warnings
from dataclasses import replace

import numpy as np

import bench
from bench.datasets.strip_sim.clean import CleanCoil
from bench.datasets.strip_sim.coil import Coil
from bench.datasets.strip_sim.recipe import FROZEN, HEIGHT, MM_PER_PIXEL, WIDTH
from bench.records.store import read_runs
from bench.runtimes.machine import threads

CLEAN_FRAMES, CROWDED_FRAMES, WORST_FRAMES = 22, 4, 3
PATCH = 192


def strips():
    """Each frame is of another coil, since a coil's grain and wetness decide how much of it passes."""
    unseen = replace(FROZEN, seed=FROZEN.seed + 2)
    crowded = [Coil(unseen, "val", index, 2).frame(0) for index in range(CROWDED_FRAMES)]
    clean = [CleanCoil(index).frame(0).image for index in range(CLEAN_FRAMES)]
    return {
        "mostly clean": [*clean, *(frame.image for frame in crowded[:2])],
        "crowded": [frame.image for frame in crowded],
        "defects everywhere": [covered(frame) for frame in crowded[:WORST_FRAMES]],
    }


def covered(frame):
    """The steel around one of its short defects, repeated over a whole frame."""
    sides = frame.boxes[:, 2:] - frame.boxes[:, :2]
    box = frame.boxes[np.argmax(sides.prod(axis=1) * (sides.max(axis=1) < PATCH))]
    left, top = ((box[:2] + box[2:] - PATCH) // 2).clip(0, (WIDTH - PATCH, HEIGHT - PATCH))
    patch = frame.image[top : top + PATCH, left : left + PATCH]
    return np.pad(patch, ((0, HEIGHT - PATCH), (0, WIDTH - PATCH), (0, 0)), "wrap")


def milliseconds(model, frames):
    """By frame: on the clock, and of processor time."""
    times = []
    for frame in frames:
        start = np.array([time.perf_counter(), time.process_time()])
        model.predict(frame)
        times.append(1000 * (np.array([time.perf_counter(), time.process_time()]) - start))
    return np.array(times).T


def share_passed(model, frame):
    sheets = model.adapter.sheets_of(frame)
    return 1 if sheets is None else sum(math.prod(sheet.size) for sheet in sheets) / (HEIGHT * WIDTH)


def print_scores(run):
    """Of the run, and of those beside it with the same weights."""
    for other in read_runs(run.folder.parent)[0]:
        record = other.record
        if record.training_key == run.record.training_key and not record.failure:
            focus = record.metrics["ap50"].get(record.focus_class) or math.nan
            print(
                f"{other.folder.name}, {'' if record.screening else 'un'}screened, {record.runtime}: test "
                f"mAP50 {100 * record.metrics['map50']:.1f}, AP50 of {record.focus_class} {100 * focus:.1f}"
            )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("run")
    with warnings.catch_warnings(action="ignore"):
        screened = bench.load(parser.parse_args().run, device="cpu")
    if not screened.run.record.screening:
        parser.error("This run has no screen. Make one with --set screen=true.")
    unscreened = copy.copy(screened)
    unscreened.adapter = screened.adapter.__wrapped__
    cases = strips()
    screened.warm_up(cases["crowded"][0][:, ::-1])
    print(f"{screened.run.record.model} on {screened.runtime}, {threads()} threads; simulated frames, in ms")
    print(f"{'':32}{'frames':>7}{'passed':>7}{'mean':>7}{'median':>7}{'most':>7}{'CPU':>7}{'m/s':>7}")
    for name, frames in cases.items():
        # Without a screen, what a frame shows hardly changes its time.
        for label, model, own in (("screened", screened, frames), ("unscreened", unscreened, frames[:3])):
            wall, processor = milliseconds(model, own)
            passed = np.mean([share_passed(model, frame) for frame in own]) if model is screened else 1
            print(
                f"{name:20}{label:12}{len(own):7}{passed:7.0%}{wall.mean():7.0f}{np.median(wall):7.0f}"
                f"{wall.max():7.0f}{processor.mean():7.0f}{HEIGHT * MM_PER_PIXEL[0] / wall.mean():7.1f}"
            )
    print_scores(screened.run)


if __name__ == "__main__":
    main()
