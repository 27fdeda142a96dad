"""Sound strip for the toy detector, and `bench line` on it. At this scale, a frame is 20 m of strip."""

import json

import numpy as np
import PIL.Image

from tests.support.coco_files import bench

SCALE = ("--mm-per-pixel", "320x1")


def write_strip(folder, frames, coils=8, brightest=(200,), faintest=80):
    """Noise, with a drop of water in each frame. Coil n's are up to brightest[n] bright."""
    rng = np.random.default_rng(1)
    for coil in range(coils):
        (folder / f"coil{coil}").mkdir(parents=True)
        for number in range(frames // coils):
            image = rng.integers(40, 80, (64, 64), np.uint8)
            image[tuple(rng.integers(64, size=2))] = rng.integers(faintest, brightest[coil % len(brightest)])
            PIL.Image.fromarray(image).save(folder / f"coil{coil}/{number}.bmp")
    return folder


def line(run, *options, speed=1, budget=3):
    return bench("line", run, "--speed", speed, "--false-alarms-per-km", budget, *options)


def answer(run, clean, *options, **question):
    result = line(run, "--clean", clean, *SCALE, "--json", *options, **question)
    assert result.exit_code == 0, result.output
    return json.loads(result.stdout)
