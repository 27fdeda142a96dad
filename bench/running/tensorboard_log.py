"""TensorBoard logs of a running job. The driver writes them, so that they arrive from a Ray node too."""

import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from bench.running.jobs import Job

FOLDER = "tensorboard"


class TensorBoardLog:
    """Without the `tensorboard` extra, it does nothing."""

    def __init__(self, results: Path, job: Job) -> None:
        names = job.suite.name, job.profile, f"{job.label} {job.training_key[:8]}"
        self._folder = results.joinpath(FOLDER, *(re.sub(r"[^\w=+-]", "_", name)[-150:] for name in names))
        self._wanted = find_spec("tensorboard") is not None
        self._writer: Any = None
        self._steps: dict[str, int] = {}

    def add(self, scalars: Mapping[str, Sequence[float]]) -> None:
        """Takes the latest step and value of each tag, and writes those that are new."""
        new = {tag: point for tag, point in scalars.items() if self._steps.get(tag) != point[0]}
        if not (new and self._wanted):
            return
        try:
            if self._writer is None:
                from tensorboard.summary import Writer

                self._writer = Writer(str(self._folder))
            for tag, (step, value) in new.items():
                self._steps[tag] = int(step)
                self._writer.add_scalar(tag, value, int(step))
            self._writer.flush()
        except Exception:  # The record holds the same numbers, so no job is given up for these.
            self._wanted = False

    def close(self) -> None:
        if self._writer is not None:
            with suppress(OSError):
                self._writer.close()
