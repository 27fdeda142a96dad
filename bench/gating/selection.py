"""Which runs of a folder speak for a model."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from bench.leaderboard.rows import Row, recipe_key, requested, seed_sets, whole_row
from bench.records.sharing import shareable
from bench.records.store import REFERENCE, Run, read_runs


def read_side(folder: Path, other: Path, or_reference: bool) -> tuple[list[Run], list[str]]:
    """A folder's own runs, and what is damaged. Those of a `reference` subfolder count only as a last resort.

    The other side's runs are never this side's, even where one folder lies inside the other.
    """
    runs, damaged = read_runs(folder)
    runs = [replace(run, record=shareable(run.record, image_names=False)) for run in runs]
    inner = other.resolve()
    if inner != folder.resolve() and not folder.resolve().is_relative_to(inner):
        runs = [run for run in runs if not run.folder.resolve().is_relative_to(inner)]
    own = [run for run in runs if REFERENCE not in run.folder.relative_to(folder).parts]
    return own or (runs if or_reference else []), [one.reason for one in damaged]


def current_row(runs: Sequence[Run]) -> Row:
    """The run that was asked for last, with the other seeds of its recipe. One failure fails the row."""
    newest = max(runs, key=requested)
    sets = seed_sets(run for run in runs if recipe_key(run) == recipe_key(newest))
    return whole_row(max(sets, key=lambda seeds: (seeds[0].record.status == "failed", newest in seeds)))


def baseline_row(runs: Sequence[Run], result: Row | None) -> Row:
    """Runs with the result's `--set` come first, so that an experiment among them does not lower the bar."""
    alike = [run for run in runs if result and run.record.overrides == result.record.overrides]
    return current_row(alike or runs)
