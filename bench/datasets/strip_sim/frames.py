"""The simulator as a data set: frames are drawn once, into the cache."""

import json
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict
from functools import partial
from pathlib import Path

import numpy as np
import PIL.Image
from filelock import FileLock

from bench.core.detection import DetectionData, Sample
from bench.core.errors import BadInput, unknown
from bench.core.files import atomic
from bench.core.folders import cache
from bench.core.forking import usable_cores
from bench.core.hashing import hash_value
from bench.core.images import Image, read_image
from bench.datasets.strip_sim.coil import Coil, Frame
from bench.datasets.strip_sim.recipe import (
    CLASSES,
    FROZEN,
    HEIGHT,
    MM_PER_PIXEL,
    NAME,
    SIZES,
    WIDTH,
    SimulationRecipe,
)

Progress = Callable[[int, int], None]
MOST_THREADS = 8
"""Each holds about 100 MB while it draws."""


def content(profile: str, recipe: SimulationRecipe = FROZEN) -> str:
    """The hash of what `load` gives, without drawing anything."""
    if profile not in SIZES:
        raise unknown("profile", profile, SIZES)
    return hash_value({"simulator": NAME, "recipe": asdict(recipe), "sizes": SIZES[profile]})


def draw_frame(profile: str, name: str, recipe: SimulationRecipe = FROZEN) -> Image:
    """The pixels of the one sample of that name. If the cache lacks it, it is drawn and not kept."""
    name = Path(name).name
    path = cache(NAME) / content(profile, recipe) / name.rpartition("_")[0] / name
    return read_image(path, 1) if _is_drawn(path) else _frame(profile, recipe, name).image


def _frame(profile: str, recipe: SimulationRecipe, name: str) -> Frame:
    split, index, number = Path(name).stem.split("_")
    return Coil(recipe, split, int(index), SIZES[profile][split].frames).frame(int(number))


def load(profile: str, progress: Progress | None = None, recipe: SimulationRecipe = FROZEN) -> DetectionData:
    """`progress` takes the frames done and the frames in all, and is called only if any must be drawn."""
    folder = cache(NAME) / content(profile, recipe)
    sizes = SIZES[profile]
    frames = [
        (split, number, folder / f"{split}_{index:02d}" / f"{split}_{index:02d}_{number:02d}.tif")
        for split, size in sizes.items()
        for index in range(size.coils)
        for number in range(size.frames)
    ]
    total, missing = len(frames), [path for *_, path in frames if not _is_drawn(path)]
    # Threads will do, since the time goes into operations on whole frames, which release the GIL.
    with ThreadPoolExecutor(min(MOST_THREADS, usable_cores())) as pool:
        for done, _ in enumerate(
            pool.map(partial(_draw, profile, recipe), missing), total - len(missing) + 1
        ):
            if progress:
                progress(done, total)
    splits: dict[str, list[Sample]] = {split: [] for split in sizes}
    for split, number, path in frames:
        splits[split].append(_sample(path, number))
    coils = sum(size.coils for size in sizes.values())
    return DetectionData(
        name=NAME,
        classes=CLASSES,
        train=tuple(splits["train"]),
        val=tuple(splits["val"]),
        test=tuple(splits["test"]),
        content=folder.name,
        simulated=True,
        mm_per_pixel=MM_PER_PIXEL,
        note=f"Simulated (version {recipe.version}): {total} frames of {coils} coils, split by coil. "
        "These scores are not comparable with scores on real steel.",
    )


def _labels_of(frame: Path) -> Path:
    return frame.with_suffix(".json")


def _is_drawn(path: Path) -> bool:
    return _labels_of(path).is_file() and path.is_file() and path.stat().st_size > HEIGHT * WIDTH


def _draw(profile: str, recipe: SimulationRecipe, path: Path) -> None:
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(path.with_name(f".{path.stem}.lock")):
            if _is_drawn(path):
                return
            frame = _frame(profile, recipe, path.name)
            with atomic(path) as draft:
                PIL.Image.fromarray(frame.image[:, :, 0]).save(draft)
            with atomic(_labels_of(path)) as draft:
                draft.write_text(json.dumps({"boxes": frame.boxes.tolist(), "labels": frame.labels.tolist()}))
    except OSError as error:
        raise BadInput(
            f"Can't write simulated frames to {path.parent}: {error.strerror or error}. "
            "Each takes 4 MB. Set BENCH_CACHE to a folder with room."
        ) from error


def _sample(path: Path, number: int) -> Sample:
    truth = json.loads(_labels_of(path).read_text())
    return Sample(
        name=path.name,
        path=path,
        width=WIDTH,
        height=HEIGHT,
        boxes=np.array(truth["boxes"], np.float32).reshape(-1, 4),
        labels=np.array(truth["labels"], np.int64),
        group=path.parent.name,
        coil=path.parent.name,
        frame=number,
    )
