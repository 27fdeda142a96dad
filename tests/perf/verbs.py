"""Times every verb and the Python API, start-up included, from an empty cache.

    python -m tests.perf.verbs [WORD ...]

With words, only the cases whose names hold one of them are run. The model is millnet at the smoke profile,
whose network is tiny, so the times are those of the harness. `python -m tests.perf` times the real networks.
"""

import os
import shlex
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import PIL.Image

from bench.core.folders import PACKAGE
from bench.records.reference import REFERENCE_RUNS
from tests.perf.data_check import write_set
from tests.perf.score import write_case
from tests.support.coils import clutter, series

SMALL_SET, LARGE_SET, FRAMES, MARKS = 60, 1000, 12, 100_000
TRAIN = "run --suite csu_steel --models millnet --profile smoke --out own"
TRAIN_SMALL = "run --suite custom --data small --models millnet --profile smoke --out mine"
COMPARE = "compare reference/scfpn reference/fpn --suite neu_det"
LOAD = "import bench, glob; model = bench.load('own'); "
CASES = {
    "--help": "--help",
    "list models": "list models",
    "report": "report",
    "report --overall": "report --overall",
    "report --html": "report --html",
    "compare": COMPARE,
    "gate, a suite of the reference": "gate --baseline results/reference --results copy --suite neu_det",
    "bench.results()": "import bench; bench.results()",
    f"data check, {SMALL_SET} images": "data check small",
    f"data check, {LARGE_SET:,} images": "data check large",
    f"data check again, {LARGE_SET:,} images": "data check large",
    f"data export, {LARGE_SET:,} images": "data export large --format coco --out coco",
    "score, 5,000 boxes": "score few/predictions.json --data few/truth.json",
    "score, 200,000 boxes": "score many/predictions.json --data many/truth.json",
    "periods, 100 marks": "periods few/marks.csv",
    f"periods, {MARKS:,} marks": "periods many/marks.csv",
    "run, a smoke job on wide frames": TRAIN,
    f"run, a smoke job on {SMALL_SET} images": TRAIN_SMALL,
    "run again, with nothing to do": TRAIN,
    f"predict, {LARGE_SET:,} images of 200x200": "predict mine large",
    f"predict, {FRAMES} frames of 1024x4096": "predict own frames",
    "bench.load and one image": LOAD + "model.predict('small/0.jpg')",
    f"follow, {FRAMES} frames": LOAD + "list(model.follow(sorted(glob.glob('frames/*'))))",
    "line, 20 m": "line own --speed 10 --false-alarms-per-km 1000 --km 0.02 --no-save",
    "export": "export mine",
    "adapter check": "adapter check millnet",
}


def bench(arguments: str) -> None:
    """`arguments` may be a line of Python instead. A verdict of no, which exits with 1, is a result too."""
    how = ["-c", arguments] if arguments.startswith("import") else ["-m", "bench", *shlex.split(arguments)]
    done = subprocess.run([sys.executable, *how], capture_output=True, text=True)
    if done.returncode and not (arguments.startswith("line") and done.returncode == 1):
        sys.exit(f"{arguments} failed:\n{done.stdout[-2000:]}{done.stderr[-2000:]}")


def write_predictions(folder: Path, images: int, marks: int) -> None:
    folder.mkdir()
    write_case(folder, images)
    rng = np.random.default_rng(0)
    rows = np.vstack([series(rng, 900, marks // 10), clutter(rng, marks, 90 * marks)])[:marks]
    np.savetxt(folder / "marks.csv", rows, "%.1f", ",", header="along_mm,across_mm", comments="")


def write_frames(folder: Path) -> None:
    folder.mkdir()
    steel = np.random.default_rng(0).integers(110, 130, (1024, 4096), np.uint8)
    for number in range(FRAMES):
        PIL.Image.fromarray(np.roll(steel, 37 * number, 1)).save(folder / f"frame_{number:02d}.tif")


def copy_reference(folder: Path) -> None:
    shutil.copytree(REFERENCE_RUNS / "neu_det", folder)


INPUTS: dict[str, Callable[[Path], None]] = {
    "small": lambda folder: write_set(folder, SMALL_SET),
    "large": lambda folder: write_set(folder, LARGE_SET),
    "few": lambda folder: write_predictions(folder, 50, 100),
    "many": lambda folder: write_predictions(folder, 2000, MARKS),
    "frames": write_frames,
    "copy": copy_reference,
    "own": lambda _: bench(TRAIN),
    "mine": lambda _: prepared(TRAIN_SMALL)(),
}


def prepared(arguments: str) -> Callable[[], None]:
    """Writes the inputs that a case names, off the clock."""
    for folder, write in INPUTS.items():
        if folder in arguments.partition(" --out ")[0] and not Path(folder).exists():
            write(Path(folder))
    return partial(bench, arguments)


def main(words: list[str]) -> None:
    print(f"| {'work':42} | CPU (s) | wall (s) |\n|{'-' * 44}|--------:|---------:|")
    for name, arguments in CASES.items():
        if words and not any(word in name for word in words):
            continue
        work = prepared(arguments)
        start, cpu = time.perf_counter(), sum(os.times()[2:4])
        work()
        wall, cpu = time.perf_counter() - start, sum(os.times()[2:4]) - cpu
        print(f"| {name:42} | {cpu:7.1f} | {wall:8.1f} |", flush=True)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        os.chdir(scratch)
        search = os.pathsep.join(filter(None, [os.environ.get("PYTHONPATH"), str(PACKAGE.parent)]))
        os.environ.update(BENCH_CACHE=f"{scratch}/cache", BENCH_SPLITS=f"{scratch}/splits", PYTHONPATH=search)
        main(sys.argv[1:])
