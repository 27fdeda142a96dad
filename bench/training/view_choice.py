"""The fewest squeezed views that hold the training defects whole: a greedy set cover. Free of torch."""

from itertools import product

import numpy as np
from numpy.typing import NDArray

from bench.core.detection import Labels
from bench.training.views import PLAIN, Sides, View, fits

FACTORS = (4.0, 3.0, 2.0, *(0.5**power for power in range(9)))
# A view has at most half the image's pixels.
CANDIDATES: list[View] = [(x, y) for x, y in product(FACTORS, FACTORS) if x * y <= 0.5]
# A view costs time on every image, so it must serve this share of some class.
LEAST_CLASS_SHARE = 0.03
MOST_VIEWS = 6
# Detectors learn boxes most quickly that are this many pixels thick, and this share of `longest_box` long.
EASY_THICKNESS, EASY_LENGTH = 16, 0.4
# What an octave from those takes from a box's worth, and what as many pixels as the image's take from all.
THINNESS_COST, LENGTH_COST, PIXEL_COST = 0.2, 0.05, 0.1


def choose_views(sides: Sides, labels: Labels, longest_box: int) -> list[View]:
    """Each view is the one worth most to the boxes still left, with every class counting equally."""
    shares = class_shares(labels)
    left = np.flatnonzero(~fits(sides, PLAIN, longest_box))
    views: list[View] = []
    while len(views) < MOST_VIEWS:
        served = {view: left[fits(sides[left], view, longest_box)] for view in CANDIDATES}
        worth = {
            view: shares[own] @ _worth(sides[own], view, longest_box)
            for view, own in served.items()
            if matter(labels[own], shares[own])
        }
        if not worth:
            break
        views.append(max(worth, key=worth.__getitem__))
        left = np.setdiff1d(left, served[views[-1]])
    return sorted(views, reverse=True)


def class_shares(labels: Labels) -> NDArray[np.floating]:
    """The share of its class that each box makes up."""
    return 1 / np.bincount(labels)[labels]


def matter(labels: Labels, shares: NDArray[np.floating]) -> bool:
    """Whether some boxes make up enough of a class to be worth a view."""
    return bool(np.bincount(labels, shares).max(initial=0) >= LEAST_CLASS_SHARE)


def _worth(sides: Sides, view: View, longest_box: int) -> NDArray[np.floating]:
    """Of each box: 1 if `view` shows it at an easy size and costs nothing, else less."""
    seen = sides * view
    too_thin = np.log2(EASY_THICKNESS / seen.min(axis=1)).clip(0, 3)
    off_length = np.abs(np.log2(seen / (EASY_LENGTH * longest_box))) @ (np.array(view) < 1)
    return 1 - THINNESS_COST * too_thin - LENGTH_COST * off_length - PIXEL_COST * view[0] * view[1]
