"""An image with its boxes drawn on it."""

from collections.abc import Sequence
from pathlib import Path

import PIL.Image
import PIL.ImageDraw

from bench.core.detection import Detections
from bench.core.files import atomic
from bench.core.fonts import legible, pillow_font
from bench.core.images import Image

# Okabe and Ito's, which colour-blind readers can tell apart.
COLOURS = ("#d55e00", "#56b4e9", "#009e73", "#e69f00", "#cc79a7", "#0072b2", "#f0e442")
JPEG_QUALITY = 92
LONGEST_JPEG_SIDE = 65_000
CLEARANCE = 2
"""Outlines lie outside their boxes, so that they hide nothing of a small mark."""


def colour(label: int) -> str:
    return COLOURS[label % len(COLOURS)]


def write_picture(stem: Path, image: Image, found: Detections, classes: Sequence[str]) -> None:
    picture = PIL.Image.fromarray(image[:, :, 0] if image.shape[2] == 1 else image).convert("RGB")
    draw, size = PIL.ImageDraw.Draw(picture), min(max(min(picture.size) // 50, 10), 24)
    line = 1 if min(picture.size) < 400 else 2
    for row in found.scores.argsort().tolist():
        left, top, right, bottom = found.boxes[row].tolist()
        label, reach = int(found.labels[row]), CLEARANCE + line
        draw.rectangle((left - reach, top - reach, right + reach, bottom + reach), None, colour(label), line)
        text = f"{' '.join(classes[label].split())} {found.scores[row]:.2f}"
        font, text = pillow_font(text, size), legible(text)
        width, height = font.getlength(text) + 4, font.size + 4
        x = max(min(left - reach, picture.width - width), 0)
        y = top - reach - height if top - reach >= height else min(bottom + reach, picture.height - height)
        draw.rectangle((x, y, x + width, y + height), colour(label))
        draw.text((x + 2, y + 1), text, "black", font)
    save_picture(picture, stem)


def save_picture(picture: PIL.Image.Image, stem: Path) -> None:
    suffix = ".jpg" if max(picture.size) <= LONGEST_JPEG_SIDE else ".png"
    with atomic(stem.with_name(stem.name + suffix)) as draft:
        picture.save(draft, quality=JPEG_QUALITY)
