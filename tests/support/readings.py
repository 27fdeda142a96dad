"""Short ways to ask what was read from a folder."""

from bench.datasets.locating import locate
from bench.datasets.reading.labelled_images import read_dataset


def read(path):
    return read_dataset(locate(str(path)))


def clean(reading):
    return [item.name for item in reading.items if not item.boxes]


def boxes(reading, name):
    return [(label, *corners) for item in reading.items if item.name == name for label, corners in item.boxes]


def told(reading, kind=None):
    return "\n".join(problem.message for problem in reading.problems if kind in (None, problem.kind))
