"""Small images with one light and one dark rectangle each."""

import numpy as np
import PIL.Image

from bench.core.detection import Sample

BACKGROUND = 114
SHADES = (250, 10)


def spots(folder, count, height=64, width=96):
    random = np.random.default_rng(0)
    samples = []
    for number in range(count):
        image, boxes = np.full((height, width), BACKGROUND, np.uint8), []
        for half, shade in enumerate(SHADES):
            left, top = half * width // 2 + random.integers(width // 2 - 24), random.integers(height - 24)
            right, bottom = left + random.integers(14, 24), top + random.integers(14, 24)
            image[top:bottom, left:right] = shade
            boxes.append((left, top, right, bottom))
        path = folder / f"{number}.png"
        PIL.Image.fromarray(image).save(path)
        samples.append(Sample(path.name, path, width, height, np.float32(boxes), np.arange(2), path.name))
    return samples
