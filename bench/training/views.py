"""Squeezed views: copies of an image, shrunk along one axis or both, in which long defects are short.

A view is the pair of factors by which it multiplies widths and heights. (2, 1/16) shows a scratch of
4x1000 px as 8x62 px. Free of torch.
"""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

View = tuple[float, float]
Sides = NDArray[np.floating]
"""Rows of width and height."""

PLAIN: View = (1.0, 1.0)
# The sides that a view answers for, in its own pixels and as shares of `longest_box`.
SHORTEST_SQUEEZED, LONGEST = 1 / 8, 1.2


def sides_of(boxes: NDArray[np.floating]) -> Sides:
    return boxes[:, 2:] - boxes[:, :2]


def shortest_sides(view: View, longest_box: int) -> tuple[float, ...]:
    """The least width and height, before squeezing, of a box that `view` answers for."""
    return tuple(SHORTEST_SQUEEZED * longest_box / factor if factor < 1 else 0.0 for factor in view)


def fits(sides: Sides, view: View, longest_box: int) -> NDArray[np.bool_]:
    """Which of these widths and heights `view` answers for."""
    inside = (sides >= shortest_sides(view, longest_box)) & (sides * view <= LONGEST * longest_box)
    return np.asarray(inside.all(axis=1))


def views_within(largest: tuple[float, float], squeezed: Sequence[View], longest_box: int) -> list[View]:
    """The views that are needed if no box exceeds this width and height."""
    beyond_plain = np.array(largest) > LONGEST * longest_box
    return [
        view
        for view in squeezed
        if (np.array(largest) >= shortest_sides(view, longest_box)).all()
        and (min(view) >= 1 or (beyond_plain & (np.array(view) < 1)).any())
    ]


def labelled_in(sides: Sides, squeezed: Sequence[View], longest_box: int) -> NDArray[np.bool_]:
    """(1 + views, boxes): where each box is a target. The plain image takes those that fit nowhere."""
    table = np.array([fits(sides, view, longest_box) for view in (PLAIN, *squeezed)])
    table[0] |= ~table.any(axis=0)
    return table
