"""Holds the closed rows of a board to one recipe.

A run knows only whether it kept its suite's recipe of the day. But a suite can be edited, and a user's suite
file can bear the name of ours.
"""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import cache
from typing import Any

from bench.cards.recipes import RATE, recipe_card
from bench.leaderboard.rows import CLOSED, contest_of, grouped
from bench.records.schema import TRAIN_SHARE, Record
from bench.records.store import Run, requested
from bench.tasks.registry import task_named, task_part


def held_to_one_recipe(runs: Iterable[Run]) -> list[Run]:
    """The same runs, in which `departures` also names a `train_share`, and whatever differs from the board.

    A board's recipe is that of its closed reference runs or, without any, of its newest closed run.
    """
    runs = [_departing(run, _thinning(run.record)) for run in runs]
    closed = [run for run in runs if run.record.status == "ok" and run.record.division == CLOSED]
    held: dict[Run, Run] = {}
    for rivals in grouped(closed, contest_of):
        standard = max(rivals, key=lambda run: (run.reference, requested(run))).record
        held |= {run: _departing(run, _differences(run.record, standard)) for run in rivals}
    return [held.get(run, run) for run in runs]


def _departing(run: Run, settings: dict[str, Any]) -> Run:
    if not settings or run.record.departures is None:
        return run
    return replace(run, record=run.record.model_copy(update={"departures": run.record.departures | settings}))


def _thinning(record: Record) -> dict[str, Any]:
    return {key: value for key, value in record.overrides.items() if key == TRAIN_SHARE}


def _differences(record: Record, standard: Record) -> dict[str, Any]:
    own, theirs = record.settings, standard.settings
    shared = _shared_keys(record.task, record.profile)
    return {key: own[key] for key in shared if key in own and key in theirs and own[key] != theirs[key]}


@cache
def _shared_keys(task: str, profile: str) -> Sequence[str]:
    if not task_named(task).recipe:
        return ()
    schema, given = task_part(task, "recipe"), recipe_card(task).settings_for(profile)
    recipe = schema.model_validate({key: value for key, value in given.items() if key in schema.model_fields})
    return [key for key in schema.model_fields if key not in {*recipe.left_to_card(), RATE}]
