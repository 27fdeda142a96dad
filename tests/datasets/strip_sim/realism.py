"""The noise of sound steel, simulated and real: python -m tests.datasets.strip_sim.realism

In grey levels: the robust standard deviation between two Gaussian blurs, as a median over square crops.
"""

from itertools import pairwise

import numpy as np
from scipy.ndimage import gaussian_filter
from scipy.stats import median_abs_deviation

from bench.core.folders import data_home
from bench.core.images import read_image
from bench.datasets import strip_sim
from bench.datasets.strips.folders import find_pictures

SIDE = 128
BLURS = (0, 1, 3, 9)


def noise(images):
    bands = []
    for image in images:
        top, left = ((length - SIDE) // 2 for length in image.shape[:2])
        crop = image[top : top + SIDE, left : left + SIDE, 0].astype(float)
        blurred = [gaussian_filter(crop, blur) for blur in BLURS]
        bands.append([median_abs_deviation(a - b, None, scale="normal") for a, b in pairwise(blurred)])
    return np.median(bands, axis=0).round(1)


if __name__ == "__main__":
    pictures, _ = find_pictures(data_home() / "x_sdd")
    real = (read_image(picture.path, 1) for picture in pictures if picture.role == "marks")
    print("Between blurs of", list(pairwise(BLURS)), "px")
    print("X-SDD    ", noise(image for image in real if min(image.shape[:2]) >= SIDE))
    print("strip_sim", noise(sample.read() for sample in strip_sim.load("quick").train))
