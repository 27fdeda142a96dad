"""From a label's boxes to the contract's: 0-based pixels of the upright image, inside it, each once."""

from collections.abc import Callable, Mapping

from bench.datasets.problems import Problems
from bench.datasets.reading.formats.annotation import Annotation, Corners
from bench.datasets.reading.image_facts import Facts

MOST_BOXES = 10_000
# Hundredths of a pixel: coarse enough that every format gives the same box.
DECIMALS = 2
# YOLO files keep six decimals, which in a wide frame is more than a hundredth of a pixel.
FRACTION_ERROR = 1e-6
SIDEWAYS = range(5, 9)

Labelled = tuple[str, Corners]


def settle_boxes(
    annotation: Annotation,
    facts: Facts,
    classes: Mapping[str, str],
    show: Callable[[str, str], str],
    problems: Problems,
) -> list[Labelled]:
    """Sorted, so that the order in the file has no effect."""
    if fault := _fault(annotation, facts):
        problems.error(fault[0], f"{show(annotation.source, annotation.place)}: {fault[1]}")
        return []
    stored_sideways = facts.orientation in SIDEWAYS and annotation.size == (facts.height, facts.width)
    turn = stored_sideways and facts.width != facts.height
    width, height = (facts.height, facts.width) if turn else (facts.width, facts.height)
    kept: set[Labelled] = set()
    for name, given, place in annotation.boxes:
        if name not in classes:
            continue
        x1, y1, x2, y2 = corners = _in_pixels(given, annotation, width, height)
        inside = max(0.0, x1), max(0.0, y1), min(x2, float(width)), min(y2, float(height))
        box = classes[name], (_upright(inside, facts) if turn else inside)
        # In VOC's inclusive pixels a click without a drag would be a box of one pixel.
        if x2 <= x1 or y2 <= y1 or given[:2] == given[2:]:
            kind, message = "empty_box", "has no area, or its corners are swapped. It is left out."
        elif inside[2] <= inside[0] or inside[3] <= inside[1]:
            kind, message = "box_out_of_bounds", f"lies outside the {width}x{height} image. It is left out."
        elif box in kept:
            kind, message = "repeated_box", "repeats an earlier one. It counts once."
        else:
            kept.add(box)
            if inside == corners:
                continue
            kind, message = "box_out_of_bounds", f"reaches outside the {width}x{height} image. It is clipped."
        problems.warn(kind, f"{show(annotation.source, place)}: the '{name}' box {message}")
    if (
        facts.orientation != 1
        and kept
        and not turn
        and not (facts.orientation in SIDEWAYS and annotation.size and width != height)
    ):
        message = "its image has an EXIF rotation. The boxes are taken as drawn on the upright image."
        problems.warn("exif_rotation", f"{show(annotation.source, annotation.place)}: {message}")
    return sorted(kept, key=lambda box: (box[0].casefold(), box[1]))


def _fault(annotation: Annotation, facts: Facts) -> tuple[str, str] | None:
    if len(annotation.boxes) > MOST_BOXES:
        return "too_many_boxes", f"{len(annotation.boxes):,} boxes in one image; the limit is {MOST_BOXES:,}."
    sizes = [(facts.width, facts.height)] + [(facts.height, facts.width)] * (facts.orientation in SIDEWAYS)
    placed = annotation.boxes or annotation.format == "mask"
    if annotation.size and placed and annotation.size not in sizes and not annotation.fractions:
        width, height = annotation.size
        return "size_mismatch", (
            f"it states a size of {width:g}x{height:g}, but the image is {facts.width}x{facts.height}, so "
            "its boxes may be misplaced. Use the image that was labelled, or correct the stated size."
        )
    if (
        annotation.boxes
        and not annotation.fractions
        and all(_is_fraction(box.corners) for box in annotation.boxes)
    ):
        return "bad_label", "the boxes look like fractions of the image, and must be pixels."
    return None


def _is_fraction(corners: Corners) -> bool:
    return 0 < corners[2] - corners[0] < 1 and min(corners) >= 0 and max(corners) <= 1


def _in_pixels(corners: Corners, annotation: Annotation, width: int, height: int) -> Corners:
    x1, y1, x2, y2 = corners
    if annotation.fractions:
        return _scaled(x1, width), _scaled(y1, height), _scaled(x2, width), _scaled(y2, height)
    first = annotation.first_pixel or 0
    # A 0 in 1-based labels is the edge of the image, not a pixel beyond it.
    x1, y1 = (x1 - first if x1 else 0.0), (y1 - first if y1 else 0.0)
    return round(x1, DECIMALS), round(y1, DECIMALS), round(x2, DECIMALS), round(y2, DECIMALS)


def _scaled(fraction: float, size: int) -> float:
    pixels = fraction * size
    whole = round(pixels, 0)
    return whole if abs(pixels - whole) <= FRACTION_ERROR * size else round(pixels, DECIMALS)


def _upright(corners: Corners, facts: Facts) -> Corners:
    """A box on the sideways pixels as stored, turned as EXIF turns them: a transpose, then flips."""
    y1, x1, y2, x2 = corners
    if facts.orientation in (6, 7):
        x1, x2 = round(facts.width - x2, DECIMALS), round(facts.width - x1, DECIMALS)
    if facts.orientation in (7, 8):
        y1, y2 = round(facts.height - y2, DECIMALS), round(facts.height - y1, DECIMALS)
    return x1, y1, x2, y2
