"""`bench line`: the mill's question, which the run's task answers."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from bench.core.errors import BadInput
from bench.predicting.model import load_adapter
from bench.records.store import find_run
from bench.tasks.registry import task_named, task_part

MOST_KM = 100


@dataclass(frozen=True)
class LineQuestion:
    speed: float
    """Metres a second."""
    false_alarms_per_km: float
    recall: float | None = None
    """The least share of the defects that must be found."""
    clean: Path | None = None
    """The user's frames of sound strip. Without them, `km` kilometres are simulated."""
    km: float | None = None
    mm_per_pixel: tuple[float, float] | None = None
    one_coil: bool = False
    check_frames: bool = True
    save: bool | None = None
    """None: unless the run's stored thresholds rest on better evidence."""

    def __post_init__(self) -> None:
        if not 0 < self.speed < 1e6:
            raise BadInput(f"--speed takes metres a second, above 0 and below a million. Not {self.speed:g}.")
        if not 1e-6 <= self.false_alarms_per_km < math.inf:
            raise BadInput(
                f"--false-alarms-per-km takes a number from 0.000001 up, not {self.false_alarms_per_km:g}. "
                "No length of strip can show that there are none."
            )
        if self.recall is not None and not 0 < self.recall < 1:
            raise BadInput(f"--recall takes a share between 0 and 1, such as 0.8. Not {self.recall:g}.")
        if self.km is not None and not 0 < self.km <= MOST_KM:
            raise BadInput(f"--km takes a length above 0, up to the limit of {MOST_KM}. Not {self.km:g}.")
        if self.clean and self.km is not None:
            raise BadInput("Give --clean for your own frames or --km for simulated ones, not both.")
        if not self.clean and (self.mm_per_pixel or self.one_coil):
            raise BadInput("--mm-per-pixel and --one-coil describe the frames of --clean.")


def ask(
    run_path: Path, question: LineQuestion, device: str, named: Mapping[str, Any], tell: Callable[[str], None]
) -> dict[str, Any]:
    """Returns the command's JSON. `tell` gets notes for the user as they arise."""
    run = find_run(run_path)
    if not task_named(run.record.task).line:
        raise BadInput(f"`bench line` takes a detector's run, and this one's task is {run.record.task}.")
    return task_part(run.record.task, "line")(
        run, partial(load_adapter, run, device, tell, named), question, tell
    )
