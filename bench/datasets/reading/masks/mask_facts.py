"""What decoding one mask image shows, before the set decides what its values mean."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import PIL.Image
import PIL.ImageOps

from bench.core.images import decode_open, has_colour, open_image
from bench.datasets.problems import Problems
from bench.datasets.reading.boxes import MOST_BOXES
from bench.datasets.reading.formats.annotation import Corners
from bench.datasets.reading.image_facts import examine_all, in_turn
from bench.datasets.reading.masks.regions import SMALLEST_SOFT_REGION, extent, region_boxes, soft_region_boxes

MOST_VALUES = 32
"""With more, a mask is soft. Values below this are class numbers, and never a soft edge."""
# In a photograph, noise makes most pixels differ from the next.
LEAST_FLAT_SHARE = 0.6
# Of the pixels below the peak, this share lies beside a brighter one if they are a soft edge.
LEAST_SLOPING_SHARE = 0.7
LEAST_HALO_SHARE = 0.4
PHOTOGRAPH = "it looks like a photograph or an overlay, not a mask. Export the masks alone."
BLURRED = "its soft edges blur the values that stand for classes. Save or resize it without smoothing."


class MaskFacts(NamedTuple):
    width: int
    height: int
    fault: str = ""
    soft: bool = False
    boxes: Sequence[Corners] = ()
    """Its defects, if it is read as one class."""
    by_value: dict[str, Sequence[Corners]] = {}  # noqa: RUF012
    """The defects of each value, such as '2' or '#ff0000'. A soft mask has only its colour, if any."""
    palette: dict[str, str] = {}  # noqa: RUF012
    """The colour of each value, in a PNG with a palette."""
    painted_edge: bool = False
    """Whether nearly all of its border is painted, as when the background is white."""
    specks: int = 0


def mask_facts(root: Path, files: Sequence[str], problems: Problems) -> dict[str, MaskFacts]:
    found = examine_all(root, files, _examine, "masks", problems)
    return {file: MaskFacts(*facts) for file, facts in found.items()}


def _examine(path: Path) -> MaskFacts:
    with open_image(path) as file, in_turn(file):
        if file.mode == "P" and (colours := _class_palette(file)):
            facts = _grey_facts(np.asarray(PIL.ImageOps.exif_transpose(file)), hard=True)
            return facts._replace(palette={value: colours[int(value)] for value in facts.by_value})
        pixels = _with_alpha(file) if file.has_transparency_data else decode_open(file, path).pixels
        if has_colour(pixels):
            return _colour_facts(pixels, file.format == "JPEG")
        return _grey_facts(pixels[..., 0], lossy=file.format == "JPEG")


def _class_palette(file: PIL.Image.Image) -> list[str]:
    """Empty if the indices are not classes: where an optimiser chose them, the colours are what counts."""
    palette = np.resize(np.array(file.getpalette() or [0], np.uint8), (256, 3))
    used = palette[np.flatnonzero(file.histogram())]
    greys = (used == used[:, :1]).all() and used.max() >= MOST_VALUES
    if greys or (palette[0].any() and not used.any(axis=1).all()):
        return []
    return [f"#{colour.tobytes().hex()}" for colour in palette]


def _with_alpha(file: PIL.Image.Image) -> np.ndarray:
    """What is transparent is background, and black paint on it is paint."""
    pixels = np.asarray(PIL.ImageOps.exif_transpose(file).convert("RGBA"))
    colour, alpha = pixels[..., :3], pixels[..., 3:]
    if alpha.min() == 0 and not colour[alpha[..., 0] > 0].any():
        return alpha
    return colour * (alpha > alpha.max() // 2) if alpha.min() == 0 else colour


def _grey_facts(values: np.ndarray, hard: bool = False, lossy: bool = False) -> MaskFacts:
    facts = MaskFacts(values.shape[1], values.shape[0])
    painted = values[extent(values)]
    if not painted.size or (lossy and painted.max() < MOST_VALUES):
        return facts
    present = _present(painted)
    if len(present) > 2 and not _is_flat(values):
        return facts._replace(fault=PHOTOGRAPH)
    soft = not hard and len(present) > 1 and (lossy or _is_soft(painted, present))
    if not (hard or soft) and _has_halo(values, present):
        return facts._replace(fault=BLURRED)
    edge = np.concatenate([values[0], values[-1], values[:, 0], values[:, -1]])
    facts = facts._replace(soft=soft, painted_edge=bool((edge > soft * present[-1] / 4).mean() > 0.9))
    if soft:
        boxes, specks = soft_region_boxes(values)
        return _within_limit(facts._replace(boxes=boxes, specks=specks + _faint_regions(values)))
    by_value = {f"{value:g}": region_boxes(values == value) for value in present}
    boxes = soft_region_boxes(values)[0] if len(present) > 1 else by_value[f"{present[0]:g}"]
    return _within_limit(facts._replace(boxes=boxes, by_value=dict(by_value)))


def _colour_facts(pixels: np.ndarray, lossy: bool) -> MaskFacts:
    strength = np.maximum(np.maximum(pixels[..., 0], pixels[..., 1]), pixels[..., 2])
    facts = _grey_facts(strength, lossy=lossy)
    if facts.fault or not facts.boxes:
        return facts
    rows, columns = extent(strength)
    part, strength = pixels[rows, columns], strength[rows, columns]
    if facts.soft:
        strong = part[strength > strength.max() // 2]
        hues = np.packbits(strong > strong.max(axis=1, keepdims=True) // 2, axis=1)[:, 0]
        if (counts := np.bincount(hues)).max() < 0.95 * len(hues):
            return facts._replace(fault="its colours are blended. Save it as PNG, without smoothing.")
        colour = bytes(255 * np.unpackbits(np.array([counts.argmax()], np.uint8))[:3])
        return facts._replace(soft=False, by_value={f"#{colour.hex()}": facts.boxes})
    packed = part[..., 0].astype(np.int32) << 16 | part[..., 1].astype(np.int32) << 8 | part[..., 2]
    if len(present := _present(packed)) > 8 * MOST_VALUES:
        return facts._replace(fault=PHOTOGRAPH)
    by_value = {f"#{v:06x}": region_boxes(packed == v, columns.start, rows.start) for v in present}
    return _within_limit(facts._replace(by_value=dict(by_value)))


def _present(values: np.ndarray) -> list[float]:
    """The values above zero, rising. Each starts a run, which spares sorting every pixel."""
    flat = values.ravel()
    found = np.unique(np.append(flat[0], flat[1:][flat[1:] != flat[:-1]]))
    return found[found > 0].tolist() or [1]


def _is_flat(values: np.ndarray) -> bool:
    rows = values[:: max(1, len(values) // 256)]
    return bool((rows[:, 1:] == rows[:, :-1]).sum() >= LEAST_FLAT_SHARE * rows.size)


def _is_soft(values: np.ndarray, present: list[float]) -> bool:
    import cv2

    if len(present) > MOST_VALUES or values.dtype.kind == "f":
        return True
    if present[-1] < MOST_VALUES:
        return False
    own = values.astype(np.uint16)
    below_peak = (own > 0) & (own < present[-1])
    sloping = cv2.dilate(own, np.ones((5, 5), np.uint8)) > own
    return bool(sloping[below_peak].mean() >= LEAST_SLOPING_SHARE) if below_peak.any() else False


def _faint_regions(values: np.ndarray) -> int:
    """Those that are plainly painted, and yet too faint beside the mask's peak to get a box."""
    if (least := values.max() / 4) < MOST_VALUES:
        return 0
    boxes = (map(int, box) for box in region_boxes(values >= MOST_VALUES))
    parts = (values[y1:y2, x1:x2] for x1, y1, x2, y2 in boxes)
    return sum(bool(part.size >= SMALLEST_SOFT_REGION and part.max() <= least) for part in parts)


def _has_halo(values: np.ndarray, present: list[float]) -> bool:
    """Resizing with interpolation puts a thin ring of class 1 around class 2."""
    import cv2

    # A bright band around a few classes is Pascal VOC's void. Smoothing makes many values.
    if len(present) < 2 or (present[-1] >= MOST_VALUES and sum(v >= MOST_VALUES for v in present) < 5):
        return False
    top = (values == present[-1]).astype(np.uint8)
    near, middle, far = (cv2.dilate(top, np.ones((side, side), np.uint8)) for side in (3, 5, 7))
    inner, outer = values[near > top], values[far > middle]
    return bool(outer.size and (inner > 0).mean() - (outer > 0).mean() > LEAST_HALO_SHARE)


def _within_limit(facts: MaskFacts) -> MaskFacts:
    if (count := max(len(facts.boxes), sum(map(len, facts.by_value.values())))) <= MOST_BOXES:
        return facts
    fault = f"it has {count:,} separate regions, and the limit is {MOST_BOXES:,}. Remove the specks."
    return MaskFacts(facts.width, facts.height, fault)
