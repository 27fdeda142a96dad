"""Inputs and clocks that both sides of a benchmark share. Images are simulated, and given as RGB."""

import statistics
import time
from itertools import pairwise

import numpy as np
import PIL.Image

from bench.adapters.protocol import Setup, Training
from bench.core.detection import Sample
from bench.datasets import strip_sim
from bench.datasets.strip_sim.recipe import CLASSES
from bench.runtimes import machine

SIDE = 224
CROPS = 640
MOST_BOXES = 400


def wide_frame():
    sample = max(strip_sim.load("quick").test, key=lambda sample: len(sample.labels))
    return np.repeat(sample.read(), 3, axis=2)


def crop_corner(sample, box, side=SIDE):
    return ((box[:2] + box[2:] - side) / 2).clip(0, (sample.width - side, sample.height - side)).astype(int)


def crops(folder):
    """JPEG files around the training frames' defects."""
    (folder / "images").mkdir(exist_ok=True)
    samples = []
    for sample in strip_sim.load("quick").train:
        image = sample.read()[..., 0]
        for box in sample.boxes[: CROPS - len(samples)]:
            left, top = crop_corner(sample, box)
            path = folder / "images" / f"{len(samples)}.jpg"
            PIL.Image.fromarray(image[top : top + SIDE, left : left + SIDE]).convert("RGB").save(
                path, quality=95
            )
            boxes = (sample.boxes - (left, top, left, top)).clip(0, SIDE).astype(np.float32)
            seen = (boxes[:, 2:] - boxes[:, :2] > 4).all(axis=1)
            samples.append(
                Sample(path.name, path, SIDE, SIDE, boxes[seen], sample.labels[seen], path.name, 3)
            )
    return samples


def adapter(kind, options, **settings):
    machine.prepare_process(0, options.device)
    precision = "fp32" if options.precision == "fp32" else "auto"
    return kind(Setup(settings | {"precision": precision}, CLASSES, 3, 0, options.device, MOST_BOXES))


def seconds_per_call(call, options, seconds=5):
    """The median after one call to warm up. A call that is longer than `seconds` is timed once."""
    times = []
    call()
    deadline = time.perf_counter() + seconds
    while time.perf_counter() < deadline:
        start, processor_start = time.perf_counter(), time.process_time()
        call()
        machine.synchronise(options.device)
        times.append((time.perf_counter() - start, time.process_time() - processor_start))
    wall, options.notes["processor_seconds"] = map(statistics.median, zip(*times, strict=True))
    return wall


class Enough(Exception):
    pass


class StepClock:
    """Called after each training step. Ends the training once it has timed enough of them."""

    def __init__(self, options):
        self.device = options.device
        # The heap still grows in the second step, the first with the optimiser's state in it.
        self.warm_up, self.timed = (2, 3) if options.device == "cpu" else (20, 100)
        self.steps, self.marks = 0, []

    def __call__(self, *unused):
        self.steps += 1
        if self.steps in (self.warm_up, self.warm_up + self.timed):
            machine.synchronise(self.device)
            self.marks.append(time.perf_counter())
        if len(self.marks) == 2:
            raise Enough

    def time(self, train):
        try:
            train()
        except Enough:
            ((start, end),) = pairwise(self.marks)
            return (end - start) / self.timed
        raise AssertionError("the training ended before it was timed")


def our_step_seconds(model, options):
    clock, samples = StepClock(options), crops(options.folder)
    training = Training(options.folder, lambda step, steps, losses: clock() if step and not losses else None)
    return clock.time(lambda: model.fit(samples, [], training))
