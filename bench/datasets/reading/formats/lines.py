"""Label files with a box on each line."""

import re
from collections.abc import Callable

from bench.core.text import read_text
from bench.datasets.problems import Problems
from bench.datasets.reading.formats.annotation import Box, Corners, bad_label
from bench.datasets.reading.listing import Listing


def read_lines(
    listing: Listing, file: str, parse: Callable[[list[str]], tuple[str, Corners]], problems: Problems
) -> list[Box]:
    boxes = []
    with problems.collecting("bad_label"):
        for index, line in enumerate(read_text(listing.root / file).splitlines(), 1):
            if fields := _fields(line.partition("#")[0]):
                try:
                    boxes.append(Box(*parse(fields), f"line {index}"))
                except ValueError as error:
                    problems.error("bad_label", bad_label(listing.show(file, f"line {index}"), error))
    return boxes


def _fields(line: str) -> list[str]:
    """A comma separates before a space, or on a line with no other separator. Else it is a decimal mark."""
    fields = re.sub(r",\s|;", " ", line).split()
    if len(fields) == 1:
        return [field for field in fields[0].split(",") if field]
    return [field.replace(",", ".") for field in fields]
