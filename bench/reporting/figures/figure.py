"""What the page's templates are given to lay out."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

NO_PICTURES = (
    "There are no pictures, since the data that was scored was not found (see --data), or has changed."
)


@dataclass(frozen=True)
class Series:
    """One row of a board, as all of its plots draw it."""

    number: int
    name: str
    colour: str
    dashed: bool = False


class Panel(NamedTuple):
    svg: str
    title: str = ""
    caption: str = ""


@dataclass(frozen=True)
class Figure:
    layout: Literal["panels", "large_panels", "bars", "matrices", "gallery", "crops", "strips"]
    """The macro of figures.html that lays out its items."""
    title: str
    caption: str
    items: Sequence[Any]
    legend: Sequence[Series] = ()
    headings: Sequence[str] = ()
