"""Taking this machine's paths, and the names in a user's data, out of what gets shared."""

import re
import sys
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bench.core.folders import PACKAGE, data_home

ABSOLUTE_PATH = re.compile(r"(?<![\w:/.~>$)\]])(?:/[^\s/\"':]+)+(/[^\s/\"':]+)")
WHOLE_PATH = re.compile(r"(?!https?:)(\w+:+)?/.*[^.]")


def without_paths(text: str) -> str:
    """Records get shared, and paths tell of their owner. The part that helps a reader stays."""
    places = {
        Path.home(): "~",
        Path.cwd(): ".",
        data_home(): "$BENCH_DATA",
        Path(sys.base_prefix): "<python>",
        Path(sys.prefix): "<python>",
        PACKAGE: "bench",
    }
    for place in sorted(places, key=lambda place: -len(place.parts)):
        if place.is_absolute() and place != place.parent:
            text = re.sub(rf"(?<![\w/.]){re.escape(str(place))}(?![\w.-])", places[place], text)
    return ABSOLUTE_PATH.sub(r"...\1", text)


def portable(value: Any) -> Any:
    """The same for all text in nested lists and tables. A value that is one path may hold spaces."""
    if isinstance(value, dict):
        return {portable(key): portable(inner) for key, inner in value.items()}
    if isinstance(value, list | tuple):
        return [portable(inner) for inner in value]
    if not isinstance(value, str) or "/" not in value:
        return value
    known = without_paths(value)
    if WHOLE_PATH.fullmatch(value) and (known == value or known.startswith("...")):
        return f".../{Path(value).name}"
    return known


def numbered(names: NDArray[np.str_]) -> NDArray[np.str_]:
    """Numbers in place of names. They sort as the names did, so that bootstrap draws stay paired."""
    places = np.unique(names, return_inverse=True)[1]
    return np.where(names == "", "", [f"{place:08}" for place in places.tolist()])
