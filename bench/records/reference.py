"""The project's reference runs: results/reference in a clone, and inside the package in a wheel."""

from collections.abc import Callable, Sequence
from pathlib import Path

from bench.core.errors import BadInput
from bench.core.folders import shipped
from bench.records.store import RECORD, REFERENCE, Damaged, Run, read_runs

RESULTS = Path("results")
IN_A_CLONE = RESULTS / REFERENCE
REFERENCE_RUNS = shipped(IN_A_CLONE.as_posix())


def located(folder: Path) -> Path:
    """Outside a clone, `results/reference` and the paths below it name the runs in the package."""
    folder = folder.expanduser()
    if folder.is_relative_to(IN_A_CLONE) and not any(IN_A_CLONE.rglob(RECORD)):
        return REFERENCE_RUNS / folder.relative_to(IN_A_CLONE)
    return folder


def read_results(
    folder: Path | None, reference: bool | None = None, answers: Callable[[Sequence[Run]], bool] = bool
) -> tuple[list[Run], list[Damaged]]:
    """The runs of a results folder, oldest first and single folds too, with the reference where it belongs.

    Args:
        folder: The one that the user names, which is read alone. None stands for `results`, which gets the
            reference if it has a run on one of the reference's boards, or cannot answer by itself.
        reference: True adds the reference to any folder, and False leaves it out even in a clone.
        answers: Whether some runs hold what the user asks about.

    Raises:
        BadInput: If a folder that the user names does not exist.
    """
    if folder and not located(folder).is_dir():
        raise BadInput(f"There is no results folder at {folder}. Check the path, or use `bench run`.")
    runs, damaged = read_runs(located(folder or RESULTS), single_folds=True)
    if reference is False:
        return [run for run in runs if not run.reference], damaged
    if any(run.reference for run in runs) or (folder and not reference):
        return runs, damaged
    asked = reference or not ((damaged and not runs) or answers(runs))
    if not (asked or _shares_a_board(runs)):
        return runs, damaged
    ours, unreadable = read_runs(REFERENCE_RUNS)
    return sorted(ours + runs, key=lambda run: run.record.created.timestamp()), damaged + unreadable


def _shares_a_board(runs: Sequence[Run]) -> bool:
    boards = {(run.record.suite, run.record.profile, run.record.protocol.hash) for run in runs}
    # A record may be anyone's, so its names are compared with our folders, and never made into a path.
    for place in REFERENCE_RUNS.glob("*/*/"):
        hashes = {protocol for *names, protocol in boards if tuple(names) == place.parts[-2:]}
        if hashes and any(run.record.protocol.hash in hashes for run in read_runs(place)[0]):
            return True
    return False
