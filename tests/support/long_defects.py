"""Frames of 2048x1000 with welds across the whole width, scratches down the length, and pits of 15 px.

python -m tests.support.long_defects FOLDER [--style straight|varied] [--frames 120] [--seed 0]

`straight` has upright scratches, 3 to 6 px wide, down the whole frame. `varied` adds slants, fainter
defects, partial lengths, and pairs of scratches in one lane.
"""

import argparse
from pathlib import Path

import cv2
import numpy as np

CLASSES = ("weld", "scratch", "pit")
WIDTH, HEIGHT = 2048, 1000


def steel(random):
    def noise(rows, columns, strength):
        field = random.standard_normal((rows, columns), np.float32)
        return strength * cv2.resize(field, (WIDTH, HEIGHT), interpolation=cv2.INTER_CUBIC)

    rolling_streaks = noise(6, WIDTH // 5, 2.5)
    return random.uniform(95, 150) + noise(4, 8, 6) + rolling_streaks + noise(HEIGHT, WIDTH, 6)


def stripe(image, start, end, centre, drift, thickness, contrast):
    """Draws down the rows of `image`, and returns the box."""
    middle = centre + drift * np.linspace(-0.5, 0.5, end - start)
    left, right = round(middle.min() - thickness / 2), round(middle.max() + thickness / 2)
    distance = np.abs(np.arange(left, right) + 0.5 - middle[:, None])
    image[start:end, left:right] += contrast * (thickness / 2 + 0.5 - distance).clip(0, 1)
    return left, start, right, end


def weld(image, random, varied):
    thickness = random.uniform(10, 45) if varied else random.uniform(16, 30)
    drift = random.uniform(-50, 50) * (varied and random.random() < 0.5)
    ripple = 1 + 0.25 * np.sin(np.arange(WIDTH) / random.uniform(1.5, 3))[:, None]
    contrast = -random.uniform(18 if varied else 35, 60) * ripple
    top, left, bottom, right = stripe(
        image.T, 0, WIDTH, random.uniform(60, HEIGHT - 60), drift, thickness, contrast
    )
    return [(left, top, right, bottom)]


def scratches(image, random, varied, lane):
    spans, kind = [(0, HEIGHT)], random.random() if varied else 1
    if kind < 0.3:
        length = random.integers(120, 900)
        start = random.integers(HEIGHT - length)
        spans = [(start, start + length)]
    elif kind < 0.5:
        cut, gap = random.integers(250, 600), random.integers(50, 200)
        spans = [(0, cut), (cut + gap, HEIGHT)]
    slope = random.uniform(-0.05, 0.05) * (varied and random.random() < 0.5)
    thickness = random.uniform(3, 9 if varied else 6)
    contrast = random.uniform(16 if varied else 30, 60) * (-1 if varied and random.random() < 0.3 else 1)
    return [
        stripe(
            image,
            start,
            end,
            lane + slope * (start + end - HEIGHT) / 2,
            slope * (end - start),
            thickness,
            contrast,
        )
        for start, end in spans
    ]


def pit(image, random, varied):
    side = random.integers(12, 19)
    left, top = random.integers(WIDTH - side), random.integers(HEIGHT - side)
    offsets = np.arange(side) + 0.5 - side / 2
    disc = (side / 2 + 0.5 - np.hypot(offsets, offsets[:, None])).clip(0, 1)
    image[top : top + side, left : left + side] -= random.uniform(25 if varied else 40, 70) * disc
    return [(left, top, left + side, top + side)]


def frame(random, varied):
    """An image, and the boxes of each class."""
    image = steel(random)
    lanes = random.choice(np.arange(100, WIDTH - 100, 120), random.integers(3), replace=False)
    boxes = (
        weld(image, random, varied) if random.random() < 0.5 else [],
        [box for lane in lanes for box in scratches(image, random, varied, lane + random.uniform(-20, 20))],
        [box for _ in range(random.integers(5)) for box in pit(image, random, varied)],
    )
    return image.round().clip(0, 255).astype(np.uint8), boxes


def write_frames(folder, count, varied=False, seed=0):
    """In YOLO's layout."""
    for part in ("images", "labels"):
        (folder / part).mkdir(parents=True)
    (folder / "classes.txt").write_text("\n".join(CLASSES) + "\n")
    for number in range(count):
        image, boxes = frame(np.random.default_rng([seed, number]), varied)
        cv2.imwrite(str(folder / "images" / f"{number:04}.png"), image)
        lines = [
            f"{label} {(left + right) / 2 / WIDTH} {(top + bottom) / 2 / HEIGHT} "
            f"{(right - left) / WIDTH} {(bottom - top) / HEIGHT}\n"
            for label, own in enumerate(boxes)
            for left, top, right, bottom in own
        ]
        (folder / "labels" / f"{number:04}.txt").write_text("".join(lines))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--style", choices=("straight", "varied"), default="varied")
    parser.add_argument("--frames", type=int, default=120)
    parser.add_argument("--seed", type=int, default=0)
    given = parser.parse_args()
    write_frames(given.folder, given.frames, given.style == "varied", given.seed)
