"""The images to predict on, in order, and a folder for the results that is none of theirs."""

import os
import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from typing import NamedTuple

from bench.core.errors import BadInput
from bench.core.outputs import check_outside_data
from bench.datasets.reading.listing import list_files

DEFAULT_FOLDER = "predictions"
BOXES, RESULTS, VERDICTS, SUMMARY = "boxes.csv", "predictions.json", "verdicts.csv", "summary.json"
DEFECTS, PICTURES, COIL_MAPS = "defects.csv", "pictures", "coil_maps"


@dataclass(frozen=True)
class PredictOptions:
    threshold: float | None = None
    """None: the run's operating point."""
    mm_per_pixel: tuple[float, float] | None = None
    one_coil: bool = False
    pictures: bool = True
    check_frames: bool = True


class InputImage(NamedTuple):
    name: str
    """Its path below the folder that holds all of the inputs."""
    path: Path


def find_images(inputs: Sequence[Path]) -> list[InputImage]:
    """Each image once, with numbers in order: frame_9 comes before frame_10."""
    paths: set[Path] = set()
    roots = []
    for given in inputs:
        path = Path(os.path.abspath(given))  # noqa: PTH100 - a link keeps its own name
        if path.is_dir():
            if not (images := list_files(path).images):
                raise BadInput(f"{given} holds no JPEG, PNG, BMP, TIFF, PGM or WebP image.")
            paths.update(path / image for image in images)
        elif os.path.lexists(path):
            paths.add(path)
        else:
            raise BadInput(f"{given} does not exist.")
        roots.append(path if path.is_dir() else path.parent)
    root = os.path.commonpath(roots)
    names = {
        path: os.fsencode(path.relative_to(root).as_posix()).decode(errors="backslashreplace")
        for path in paths
    }
    return sorted(
        (InputImage(name, path) for path, name in names.items()), key=lambda source: _natural(source.name)
    )


def output_folder(out: Path | None, inputs: Sequence[Path]) -> Path:
    """By default the first of predictions, predictions-2, ... that is free. Nothing is ever overwritten."""
    if out is None:
        names = (DEFAULT_FOLDER if number == 1 else f"{DEFAULT_FOLDER}-{number}" for number in count(1))
        out = Path(next(name for name in names if not os.path.lexists(name)))
    target = out.resolve()
    for given in inputs:
        if target.is_relative_to(given.resolve()) if given.is_dir() else target == given.parent.resolve():
            raise BadInput(f"The results would go to {out}, among the input images. Give another --out.")
    check_outside_data(out)
    if out.exists() and not out.is_dir():
        raise BadInput(f"{out} is a file. --out takes a folder.")
    for name in (BOXES, RESULTS, VERDICTS, SUMMARY, DEFECTS, PICTURES, COIL_MAPS):
        if os.path.lexists(out / name):
            raise BadInput(f"{out / name} exists, and would be overwritten. Give another --out.")
    return out


def _natural(name: str) -> tuple[list[str | int], str]:
    parts = re.split(r"([0-9]+)", name.casefold())
    return [int(part) if index % 2 else part for index, part in enumerate(parts)], name
