"""What a label file says about one image, before any check against the image itself."""

import math
import re
from collections.abc import Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from bench.cards.datasets import Format
from bench.core.numbers import AMBIGUOUS, EITHER_WAY
from bench.core.text import name_key
from bench.datasets.reading.listing import Finder, stem

Corners = tuple[float, float, float, float]
UNNAMED_CLASS = "defect"
NO_DEFECT = (
    *("clean", "none", "background", "ok", "good", "normal", "negative", "no_defect", "defect_free"),
    *(
        "non_defective",
        "not_defective",
        "nondefect",
        "no_defects_found",
        "flawless",
        "合格",
        "正常",
        "良品",
        "无缺陷",
    ),
)
CLEAN_KEYS = {name_key(name) + plural for name in NO_DEFECT for plural in ("", "s")}


class Box(NamedTuple):
    name: str
    corners: Corners
    place: str
    """Where in the label file, such as 'line 3'."""


class Runs(NamedTuple):
    name: str
    pairs: np.ndarray
    """The first pixel and the length of each run."""
    place: str


@dataclass
class Annotation:
    format: Format
    source: str
    """The label file, below the data set's root."""
    references: list[str]
    """Names that its image may have, the most trusted first."""
    boxes: list[Box] = field(default_factory=list)
    size: tuple[float, float] | None = None
    """The width and height that the labels state."""
    fractions: bool = False
    """Whether the corners are fractions of the image's size."""
    first_pixel: int | None = 0
    """1 where xmin and ymin count from 1 and xmax and ymax are inclusive; None where the file doesn't say."""
    place: str = ""
    split: str = ""
    group: str = ""
    tags: list[str] = field(default_factory=list)
    """What is said of the whole image, without a place."""
    unseen: str = ""
    """Why a lack of boxes would not show that anybody looked at the image."""
    runs: list[Runs] = field(default_factory=list)
    """Masks that become boxes once the image's size is known."""
    more_sources: list[str] = field(default_factory=list)
    """Further masks of the same image."""

    @property
    def marks_a_defect(self) -> bool:
        return bool(self.boxes or self.runs or not all(map(means_clean, self.tags)))

    def images(self, finder: Finder) -> Iterator[list[str]]:
        """The best matches for each of its references."""
        for reference in self.references:
            images = finder.find(reference, self.source)
            # Each part's images may lie in a folder of its name, and repeat the other parts' names.
            yield [image for image in images if self.split in image.split("/")[:-1]] or images


def means_clean(name: str) -> bool:
    return name_key(name) in CLEAN_KEYS


def is_named_clean(file: str) -> bool:
    """Such as ok_frames.xml, where nobody expects a box."""
    return any(map(means_clean, re.split(r"[\W_]", stem(file))))


@lru_cache(maxsize=4096)
def is_clean_folder(name: str) -> bool:
    """Also `ok_images`, and `MT_Free` after a data set's initials. `scale_free` may have other defects."""
    key = re.sub(r"(?:image|img|sample)s?$", "", name_key(name))
    return key in CLEAN_KEYS or bool(re.fullmatch(r"[a-z]{0,2}free", key))


def image_references(file: str, stated: str) -> list[str]:
    """For a label file of one image. The name inside it is often stale, so its own is tried first."""
    stated = stated.strip().replace("\\", "/")
    return [stated] if stem(stated) == stem(file) else [stem(file), stated]


def number(value: object, what: str) -> float:
    """Raises ValueError, to which `bad_label` adds the place."""
    if isinstance(value, str) and "," in value and EITHER_WAY.fullmatch(value.strip()):
        raise ValueError(f"{what} is '{value}', which {AMBIGUOUS}. Write it without the comma")
    try:
        result = float(value.replace(",", ".") if isinstance(value, str) else value)  # type: ignore[arg-type]
    except TypeError, ValueError, OverflowError:
        result = math.nan
    if not math.isfinite(result) or isinstance(value, bool):
        found = "missing" if value in (None, "") else f"{str(value)[:40]!r}, not a number"
        raise ValueError(f"{what} is {found}")
    return result


def class_name(value: object) -> str:
    name = str(value) if isinstance(value, str | int) else ""
    if not name.isprintable():
        name = "".join(character if character.isprintable() else " " for character in name)
    if not name.strip():
        raise ValueError("the class name is missing")
    return " ".join(name.split())


def stated_size(width: object, height: object) -> tuple[float, float] | None:
    """Tools write 0, or nothing, for a size that they don't know."""
    try:
        size = number(width, "width"), number(height, "height")
    except ValueError:
        return None
    return size if min(size) > 0 else None


def bounds(xs: Sequence[float], ys: Sequence[float]) -> Corners:
    if not xs:
        raise ValueError("the shape has no points")
    return min(xs), min(ys), max(xs), max(ys)


def line_bounds(xs: Sequence[float], ys: Sequence[float]) -> Corners:
    """A scratch that is drawn straight along the strip is one pixel wide. A lone point stays empty."""
    x1, y1, x2, y2 = bounds(xs, ys)
    if x2 - x1 < 1 <= y2 - y1:
        x1, x2 = (x1 + x2 - 1) / 2, (x1 + x2 + 1) / 2
    elif y2 - y1 < 1 <= x2 - x1:
        y1, y2 = (y1 + y2 - 1) / 2, (y1 + y2 + 1) / 2
    return x1, y1, x2, y2


def ellipse_bounds(x: float, y: float, x_radius: float, y_radius: float, rotation: object) -> Corners:
    angle = math.radians(number(rotation or 0, "rotation"))
    across = math.hypot(x_radius * math.cos(angle), y_radius * math.sin(angle))
    down = math.hypot(x_radius * math.sin(angle), y_radius * math.cos(angle))
    return x - across, y - down, x + across, y + down


def join_parts(parts: Iterable[tuple[Hashable | None, Box]]) -> list[Box]:
    """Shapes of one class that the labeller put in one group are parts of one defect."""
    boxes: dict[Hashable, Box] = {}
    for index, (group, box) in enumerate(parts):
        key = index if group is None else (group, box.name)
        if first := boxes.get(key):
            both = first.corners + box.corners
            box = first._replace(corners=bounds(both[::2], both[1::2]))
        boxes[key] = box
    return list(boxes.values())


def turned_bounds(corners: Corners, rotation: object, about: tuple[float, float] | None = None) -> Corners:
    """The upright box around a rectangle that was turned clockwise, by default about its centre."""
    if not (degrees := number(rotation or 0, "rotation")):
        return corners
    about = about or ((corners[0] + corners[2]) / 2, (corners[1] + corners[3]) / 2)
    cos, sin = math.cos(math.radians(degrees)), math.sin(math.radians(degrees))
    offsets = [(x - about[0], y - about[1]) for x in corners[::2] for y in corners[1::2]]
    return bounds(
        [about[0] + x * cos - y * sin for x, y in offsets], [about[1] + x * sin + y * cos for x, y in offsets]
    )


MALFORMED = (ValueError, TypeError, KeyError, IndexError, AttributeError)
"""What taking a label apart raises when it is not shaped as its format says."""


def bad_label(where: str, error: Exception) -> str:
    if isinstance(error, KeyError):
        return f"{where}: {error} is missing."
    if isinstance(error, ValueError):
        return f"{where}: {error}."
    return f"{where}: it is not laid out as its format requires ({error})."
