"""Times `bench report --html` on 100 and 1,000 runs.

    python tests/perf/report.py [RESULTS] [COUNT ...]

The runs are copies of the real ones in RESULTS (results/reference unless given). Each further round of
copies is a further model, so the boards grow in rows, which costs more than growing in seeds.
Targets: 100 runs in under 15 s and 10 MB; 1,000 runs in under a minute.
"""

import resource
import shutil
import subprocess
import sys
import tempfile
import time
from itertools import cycle, islice
from pathlib import Path

from bench.records.store import RECORD, read_runs


def copy_runs(runs, count, results):
    for number, run in enumerate(islice(cycle(runs), count)):
        record = run.record.model_copy(deep=True)
        if copy := number // len(runs):
            record.model += f"_{copy}"
            record.about.title += f" {copy}"
        folder = results / str(number)
        folder.mkdir()
        for table in run.folder.glob("*.npz"):
            shutil.copy(table, folder)
        (folder / RECORD).write_text(record.model_dump_json(), encoding="utf-8")


def measure(results):
    before, start = resource.getrusage(resource.RUSAGE_CHILDREN), time.perf_counter()
    command = [sys.executable, "-m", "bench", "report", "--results", results, "--html"]
    subprocess.run(command, check=True, capture_output=True)
    wall, after = time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN)
    cpu = after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime
    size = (results / "report.html").stat().st_size
    return (
        f"{wall:.1f} s ({cpu:.1f} s of CPU), page {size / 1e6:.1f} MB, memory {after.ru_maxrss / 1024:.0f} MB"
    )


def main(source="results/reference", *counts):
    runs, _ = read_runs(Path(source))
    if not runs:
        sys.exit(f"{source} holds no runs to copy.")
    for count in map(int, counts or (100, 1000)):
        with tempfile.TemporaryDirectory() as folder:
            copy_runs(runs, count, Path(folder))
            print(f"{count:,} runs: {measure(Path(folder))}", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
