"""DeepPCB's own layout: `x1 y1 x2 y2 class` in NAME.txt, for the image NAME_test.jpg."""

from collections.abc import Iterator

from bench.datasets.problems import Problems
from bench.datasets.reading.formats.annotation import Annotation, Corners, number
from bench.datasets.reading.formats.lines import read_lines
from bench.datasets.reading.listing import Listing, folder_of, stem

CLASSES = {"1": "open", "2": "short", "3": "mousebite", "4": "spur", "5": "copper", "6": "pin-hole"}


def deeppcb_labels(listing: Listing) -> list[str]:
    return [file for file in listing.ending(".txt") if folder_of(file).endswith("_not")]


def is_template(image: str) -> bool:
    """The defect-free board beside each sample."""
    return stem(image).endswith("_temp")


def read_deeppcb(listing: Listing, problems: Problems) -> Iterator[Annotation]:
    for file in deeppcb_labels(listing):
        yield Annotation("deeppcb", file, [f"{stem(file)}_test"], read_lines(listing, file, _parse, problems))


def _parse(fields: list[str]) -> tuple[str, Corners]:
    if len(fields) != 5 or fields[4] not in CLASSES:
        raise ValueError("a line must be `x1 y1 x2 y2 class`, with a class from 1 to 6")
    x1, y1, x2, y2 = (number(field, "a coordinate") for field in fields[:4])
    return CLASSES[fields[4]], (x1, y1, x2, y2)
