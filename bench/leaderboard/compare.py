"""Finding, in a results folder, the two rows that `bench compare` sets against each other."""

from collections.abc import Mapping, Sequence
from itertools import product
from typing import NamedTuple

from bench.core.assignments import parse_assignments, split_at_commas
from bench.core.errors import BadInput, unknown
from bench.leaderboard.boards import UNRANKED_PROFILE, without_grid_losers
from bench.leaderboard.divisions import held_to_one_recipe
from bench.leaderboard.filters import having
from bench.leaderboard.rows import CLOSED, Row, newest_of_each_seed, seed_sets, whole_row
from bench.leaderboard.statistics import Comparison
from bench.leaderboard.wording import cause, protocol_differences, settings_of
from bench.records.store import REFERENCE, Run, requested
from bench.tasks.registry import task_named


class ComparedRows(NamedTuple):
    first: Row
    second: Row
    notes: list[str]

    def compare(self, part: str | None, metric: str | None) -> Comparison:
        result = self.first.compare(self.second, part, metric)
        if self.first.record.profile == UNRANKED_PROFILE:
            return result._replace(verdict=None, note="The smoke profile only proves the plumbing.")
        return result


def find_pair(
    runs: Sequence[Run], names: tuple[str, str], board: Mapping[str, str | None], variants: Sequence[str]
) -> ComparedRows:
    """Of the pairs that share a board: the user's own first, then the closed, the unchanged and the newest.

    `board` narrows the runs, by field. `variants` is empty, or holds one for both models, or one for each.
    """
    if len(variants) > len(names):
        raise BadInput("--variant takes one name, or one for each model.")
    runs = held_to_one_recipe(runs)
    for field, value in board.items():
        runs = _having(runs, field, value) if value else runs
    sides = [_of_model(runs, name) for name in names]
    if variants:
        sides = [_having(sides[0], "variant", variants[0]), _having(sides[1], "variant", variants[-1])]
    pairs = [
        (first, second)
        for first, second in product(*map(_scored_sets, names, sides, strict=True))
        if not _differences(first[0], second[0], bool(variants))
    ]
    if not pairs:
        reasons = "; ".join(_differences(sides[0][-1], sides[1][-1], bool(variants))) or "one of them failed"
        raise BadInput(f"'{names[0]}' and '{names[1]}' have no runs that can be compared: {reasons}.")
    rows, notes = [], []
    for name, seeds, side in zip(names, max(pairs, key=_preference), sides, strict=True):
        rows.append(row := whole_row(seeds, runs))
        alike = [
            run for run in side if (run.record.variant, run.reference) == (row.record.variant, row.reference)
        ]
        if max(map(requested, alike)) > requested(row.newest):
            notes.append(
                f"'{name}' has a newer run, which failed, has other settings or is on another board."
            )
    return ComparedRows(rows[0], rows[1], notes)


def _having(runs: Sequence[Run], field: str, value: str) -> list[Run]:
    return having(runs, field, [value], "No runs to compare.")


def _of_model(runs: Sequence[Run], name: str) -> list[Run]:
    """`reference/NAME` asks for the row that we ship, and `NAME:KEY=VALUE,...` for one row of a grid."""
    model, colon, settings = name.partition(":")
    if colon and "=" in settings and all(run.record.model != name for run in runs):
        wanted = parse_assignments(split_at_commas(settings))
        own = _of_model(runs, model)
        if found := [
            run for run in own if all(settings_of(run.record).get(k) == v for k, v in wanted.items())
        ]:
            return found
        known = {",".join(f"{key}={settings_of(run.record).get(key)}" for key in wanted) for run in own}
        raise BadInput(f"No runs to compare. {unknown(f'row of {model}', settings, known)}")
    folder, _, model = name.partition("/")
    if folder == REFERENCE and model:
        return _having([run for run in runs if run.reference], "model", model)
    return _having(runs, "model", name)


def _scored_sets(name: str, runs: Sequence[Run]) -> list[list[Run]]:
    """Of a grid, only the row that the card gives and the best on validation."""
    scored = [seeds for seeds in seed_sets(runs) if seeds[0].record.status == "ok"]
    if not scored:
        raise BadInput(f"Every run of '{name}' failed. {cause(runs[-1].record)}")
    rows = {Row(newest_of_each_seed(seeds), ()): seeds for seeds in scored}
    chosen = without_grid_losers(list(rows))
    return [seeds for row, seeds in rows.items() if row in chosen or not row.record.overrides]


def _differences(first: Run, second: Run, variants_chosen: bool) -> list[str]:
    fields = ("profile",) if variants_chosen else ("profile", "variant")
    return protocol_differences(first.record, second.record) + [
        f"the {field} is {getattr(first.record, field)} against {getattr(second.record, field)}"
        for field in fields
        if getattr(first.record, field) != getattr(second.record, field)
    ]


def _preference(pair: tuple[list[Run], list[Run]]) -> tuple[float, ...]:
    runs = [max(seeds, key=requested) for seeds in pair]
    record = runs[0].record
    return (
        record.profile != UNRANKED_PROFILE,
        sum(not run.reference for run in runs),
        -("", *task_named(record.task).usual_variants, record.variant).index(record.variant),
        sum(run.record.division == CLOSED for run in runs),
        -sum(len(run.record.overrides) for run in runs),
        *sorted(map(requested, runs), reverse=True),
    )
