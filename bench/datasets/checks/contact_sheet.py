"""One picture of a data set, to see at a glance that the boxes sit on the defects."""

import re
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, PngImagePlugin

from bench.core.fonts import legible, pillow_font
from bench.core.outputs import replacing
from bench.datasets.reading.labelled_images import Item, Reading

MAKER = "steel-bench contact sheet"
OUR_SHEET = re.compile(rb"(?s)\x89PNG.*Software\0" + MAKER.encode())
TILE = 200
COLUMNS = 7
GAP = 8
HEADING = 28
CAPTION = 18
MOST_CLASSES = 30
MOST_SIDE_RESIZED = 2000
# A frame is shown whole unless its box would shrink below this many pixels.
SMALLEST_BOX = 12
# Okabe and Ito's colours, which colour-blind readers can tell apart.
COLOURS = ("#e69f00", "#56b4e9", "#009e73", "#f0e442", "#0072b2", "#d55e00", "#cc79a7")


def draw_contact_sheet(reading: Reading, path: Path) -> None:
    """A row for each class, from its smallest box to its largest, and one for clean images."""
    colours = {name: COLOURS[index % len(COLOURS)] for index, name in enumerate(reading.classes)}
    rows = [_row(reading, name) for name in reading.classes[:MOST_CLASSES]]
    if clean := [(item, None) for item in reading.items if not item.boxes]:
        rows.append((f"clean: {len(clean):,} images", "#ffffff", clean))
    row_height = HEADING + TILE + CAPTION + GAP
    sheet = Image.new("RGB", (COLUMNS * (TILE + GAP) + GAP, len(rows) * row_height + GAP), "white")
    draw = ImageDraw.Draw(sheet)
    places = defaultdict(list)
    for index, (title, colour, examples) in enumerate(rows):
        top = index * row_height + GAP
        draw.rectangle((GAP, top + 4, GAP + 14, top + 18), colour, "black")
        draw.text((GAP + 22, top + 2), legible(title), "black", pillow_font(title, 15))
        picks = np.linspace(0, len(examples) - 1, min(COLUMNS, len(examples))).round().astype(int)
        for column, pick in enumerate(picks):
            item, focus = examples[pick]
            places[item].append((focus, GAP + column * (TILE + GAP), top + HEADING))
    for item, tiles in places.items():
        pixels = reading.pixels(item, reading.channels)
        for focus, left, top in tiles:
            tile, caption = _tile(pixels, item, focus, colours)
            sheet.paste(tile, (left, top))
            font, caption = pillow_font(caption, 11), legible(caption)
            while font.getlength(caption) > TILE:
                caption = "..." + caption[4:]
            draw.text((left, top + TILE + 2), caption, "#444444", font)
        del pixels  # before the next image is decoded
    (notes := PngImagePlugin.PngInfo()).add_text("Software", MAKER)
    with replacing(path, OUR_SHEET) as draft:
        sheet.save(draft, compress_level=1, pnginfo=notes)


Example = tuple[Item, Sequence[float] | None]


def _row(reading: Reading, name: str) -> tuple[str, str, Sequence[Example]]:
    boxes = [(item, box) for item in reading.items for own, box in item.boxes if own == name]
    boxes.sort(key=lambda pair: (pair[1][2] - pair[1][0]) * (pair[1][3] - pair[1][1]))
    return (
        f"{name}: {len(boxes):,} box{'es' * (len(boxes) > 1)}",
        COLOURS[reading.classes.index(name) % len(COLOURS)],
        boxes,
    )


def _tile(
    pixels: np.ndarray, item: Item, focus: Sequence[float] | None, colours: dict[str, str]
) -> tuple[Image.Image, str]:
    height, width = pixels.shape[:2]
    left, top, side = 0, 0, max(width, height)
    if focus is not None:
        extent = max(focus[2] - focus[0], focus[3] - focus[1])
        if extent * TILE / side < SMALLEST_BOX or side > 4 * TILE:
            side = min(side, max(TILE, round(1.5 * extent)))
            left = max(0, min(round((focus[0] + focus[2] - side) / 2), width - side))
            top = max(0, min(round((focus[1] + focus[3] - side) / 2), height - side))
    shown = pixels[top : top + side, left : left + side]
    scale = TILE / side
    size = max(1, round(shown.shape[1] * scale)), max(1, round(shown.shape[0] * scale))
    step = max(1, side // MOST_SIDE_RESIZED)
    shown = shown[::step, ::step]
    tile = Image.fromarray(shown if shown.shape[2] == 3 else shown[..., 0]).resize(size).convert("RGB")
    draw = ImageDraw.Draw(tile)
    for name, (x1, y1, x2, y2) in item.boxes:
        corners = (x1 - left) * scale - 1, (y1 - top) * scale - 1, (x2 - left) * scale, (y2 - top) * scale
        draw.rectangle(corners, outline=colours[name], width=2)
    return tile, item.name + (" (detail)" if side < max(width, height) else "")
