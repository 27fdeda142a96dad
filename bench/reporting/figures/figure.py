"""What the page's templates are given to lay out."""

import base64
import io
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

import PIL.Image

from bench.core.images import Image

NO_PICTURES = (
    "There are no pictures, since the data that was scored was not found (see --data), or has changed."
)
JPEG_QUALITY = 82


@dataclass(frozen=True)
class PlotSeries:
    """One row of a board, as all of its plots draw it."""

    number: int
    name: str
    colour: str
    dashed: bool = False
    division: str = ""


class Panel(NamedTuple):
    svg: str
    title: str = ""
    caption: str = ""


@dataclass(frozen=True)
class Figure:
    layout: Literal["panels", "large_panels", "bars", "matrices", "gallery", "crops", "maps", "strips"]
    """The macro of figures.html that lays out its items."""
    title: str
    caption: str
    items: Sequence[Any]
    legend: Sequence[PlotSeries] = ()
    headings: Sequence[str] = ()


def data_uri(image: Image, longest_side: int) -> str:
    """A picture small enough to embed in the page."""
    picture = PIL.Image.fromarray(image.squeeze(2) if image.shape[2] == 1 else image)
    picture.thumbnail((longest_side, longest_side))
    file = io.BytesIO()
    picture.save(file, "JPEG", quality=JPEG_QUALITY, optimize=True)
    return f"data:image/jpeg;base64,{base64.b64encode(file.getvalue()).decode()}"
