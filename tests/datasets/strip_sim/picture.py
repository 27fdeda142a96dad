"""Draws the manual's picture from validation coils: python -m tests.datasets.strip_sim.picture"""

import numpy as np
from PIL import Image, ImageDraw

from bench.core.folders import PACKAGE
from bench.datasets.strip_sim.coil import Coil
from bench.datasets.strip_sim.recipe import FROZEN, HEIGHT, SIZES, WIDTH

CELL, GAP, CAPTION = 166, 5, 20
PAGE = 6 * CELL + 5 * GAP
LOOK_ALIKES = ("steam", "puddle", "oil", "spray", "trickle", "flicker")
SHAPES = ("round", "narrow", "broken", "concave line", "blurred")
BOX_COLOUR = (255, 200, 0)


def crop(image, box, side=CELL):
    left, top = ((box[:2] + box[2:] - side) // 2).clip(0, (WIDTH - side, HEIGHT - side))
    return image[top : top + side, left : left + side, 0]


def enlarged(patch):
    stretched = (3 * (patch - patch.mean()) + 128).clip(0, 255).astype(np.uint8)
    return stretched.repeat(2, axis=0).repeat(2, axis=1)


def ranked(found, name):
    """The crops of one class, from the faintest to the strongest."""
    own = [(image, placed) for image, (kind, placed) in found if kind == name]
    own.sort(key=lambda pair: np.abs(pair[1].stamp).max())
    return [crop(image, placed.box) for image, placed in own]


def strip(frames):
    scale = PAGE / WIDTH
    whole = Image.fromarray(np.vstack([frame.image[:, :, 0] for frame in frames])).convert("RGB")
    small = whole.resize((PAGE, round(whole.height * scale)), Image.Resampling.BOX)
    for number, frame in enumerate(frames):
        for box in (frame.boxes + np.array([0, HEIGHT] * 2) * number) * scale + (-2, -2, 2, 2):
            ImageDraw.Draw(small).rectangle(box.tolist(), outline=BOX_COLOUR)
    return small


def picture():
    size = SIZES["quick"]["val"]
    coils = [Coil(FROZEN, "val", index, size.frames) for index in range(size.coils)]
    frames = [[coil.frame(number) for number in range(size.frames)] for coil in coils]
    defects, clutter, marks = [], [], []
    for coil, own in zip(coils, frames, strict=True):
        for number, frame in enumerate(own):
            real = coil.defects(number)
            defects += [(frame.image, one) for one in real]
            clutter += [(frame.image, one) for one in coil.clutter(number, real)]
        for spot in coil.spots:
            mark = max(spot.marks[:-1], key=lambda mark: np.abs(mark.stamp).max())
            number = mark.box[1] // HEIGHT
            marks.append(enlarged(crop(own[number].image, mark.moved(-number * HEIGHT).box, CELL // 2)))
    names = list(FROZEN.difficulty)
    rows = [
        [(name, ranked(defects, name)[-5]) for name in names],
        [("the faintest", ranked(defects, name)[0]) for name in names],
        [
            (f"no defect: {what}", ranked(clutter, name)[-5])
            for name, what in zip(names, LOOK_ALIKES, strict=True)
        ],
        [(f"roll_mark: {shape}", mark) for shape, mark in zip(SHAPES, marks, strict=False)],
    ]
    top = strip(frames[0][:2])
    page = Image.new("RGB", (PAGE, top.height + GAP + len(rows) * (CELL + CAPTION)), "white")
    page.paste(top)
    for row, cells in enumerate(rows):
        for column, (caption, patch) in enumerate(cells):
            x, y = column * (CELL + GAP), top.height + GAP + row * (CELL + CAPTION)
            page.paste(Image.fromarray(patch), (x, y))
            ImageDraw.Draw(page).text((x + 1, y + CELL + 1), caption, "black", font_size=13)
    return page


if __name__ == "__main__":
    picture().save(PACKAGE.parent / "docs" / "images" / "strip_sim.jpg", quality=85)
