"""Pairs each baseline row with its newest result, and checks it."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from bench.core.errors import BadInput, unknown
from bench.gating.checks import GateLimits, check_row
from bench.gating.result import GateCheck, GatedRow, GateResult
from bench.leaderboard.filters import having
from bench.leaderboard.rows import Row, grouped, recipe_key, seed_sets, whole_row
from bench.leaderboard.wording import cause, counted, protocol_differences
from bench.records.schema import Record
from bench.records.sharing import shareable
from bench.records.store import REFERENCE, Run, read_runs, requested

Only = Mapping[str, Collection[str]]
"""Narrows the baseline: for a field of the record, such as `model`, the values to gate. Empty means all."""


def run_gate(baseline: Path, results: Path, limits: GateLimits, only: Only) -> GateResult:
    if baseline.resolve() == results.resolve() and not limits.floors:
        return GateResult([], [f"Nothing to compare. {results} is both the baseline and the results."])
    old, old_damage = read_side(baseline, results, or_reference=True)
    new, new_damage = read_side(results, baseline, or_reference=False)
    errors = list(dict.fromkeys(old_damage + new_damage))
    sides = {f"The baseline {baseline} holds no runs.": old, f"{results} holds no runs of its own.": new}
    if empty := [f"Nothing to compare. {message}" for message, runs in sides.items() if not runs]:
        return GateResult([], errors + empty)
    wanted = old
    try:
        for field, names in only.items():
            wanted = having(wanted, field, names, "Not in the baseline.") if names else wanted
    except BadInput as error:
        return GateResult([], [*errors, str(error)])
    slots = grouped(wanted, _slot_and_data)
    rows, used, parts = [], set(), set()
    for runs in slots:
        try:
            candidates = _candidates(max(runs, key=requested), old, new)
            used.update(candidates)
            after = current_row(candidates) if candidates else None
            before = baseline_row(runs, after, old)
            parts.update(before.parts)
            rows.append(_gate_row(before, after, limits, len(slots)))
        except BadInput as error:
            errors.append(str(error))
    if not used and not errors:
        return GateResult(
            [], [f"Nothing to compare. The baseline has {_names(wanted)}; the results have {_names(new)}."]
        )
    if not errors:
        errors += [
            f"--floor: {unknown('class', part, parts)}"
            for part in limits.floors
            if part and part not in parts
        ]
    known = set(map(_slot_and_data, old))
    extra = [run for run in new if run not in used and _slot_and_data(run) not in known]
    return GateResult(rows, errors, [f"Not gated, for lack of a baseline: {_names(extra)}."] if extra else [])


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


def current_row(runs: Sequence[Run], among: Sequence[Run] = ()) -> Row:
    """The run that was asked for last, with the other seeds of its recipe. One failure fails the row.

    With one seed, it borrows its training noise from the rows in `among`.
    """
    newest = max(runs, key=requested)
    sets = seed_sets(run for run in runs if recipe_key(run) == recipe_key(newest))
    current = max(sets, key=lambda seeds: (seeds[0].record.status == "failed", newest in seeds))
    return whole_row(current, among)


def baseline_row(runs: Sequence[Run], result: Row | None, baseline: Sequence[Run]) -> Row:
    """Runs with the result's `--set` come first, so that an experiment among them does not lower the bar."""
    alike = [run for run in runs if result and run.record.overrides == result.record.overrides]
    return current_row(alike or runs, baseline)


def _slot_and_data(run: Run) -> tuple[str, ...]:
    return *run.record.slot, run.record.dataset.name


def _candidates(before: Run, old: Sequence[Run], new: Sequence[Run]) -> list[Run]:
    """The results of this row's model: on its data if there are any, else on data that the baseline lacks."""
    record = before.record
    alike = [run for run in new if run.record.slot == before.record.slot]
    same_data = [
        run
        for run in alike
        if run.record.dataset.name == record.dataset.name or run.record.protocol == record.protocol
    ]
    known = {run.record.dataset.name for run in old if run.record.slot == before.record.slot}
    # On any suite but the one for users' data, another data set is a change of protocol, not another row.
    strangers = [run for run in alike if run.record.dataset.name not in known]
    return (same_data or strangers) if record.suite == "custom" else same_data + strangers


def _gate_row(before: Row, after: Row | None, limits: GateLimits, rows: int) -> GatedRow:
    record = before.record
    about = (
        record.suite,
        record.dataset.name,
        record.dataset.simulated,
        record.profile,
        record.model,
        record.variant,
    )
    if after is None:
        return GatedRow(*about, [GateCheck("run", "failed", "The results have no run of this row.")])
    for side, row in (("new", after), ("baseline's", before)):
        if not row.ok:
            detail = f"The {side} run of seed {row.record.seed} failed: {cause(row.record)}"
            return GatedRow(*about, [GateCheck("run", "failed", detail)])
    if differences := protocol_differences(record, after.record):
        raise BadInput(
            f"The protocol of {_name(record)} has changed. Baseline against results: "
            f"{'; '.join(differences)}. If that is meant, make a new baseline."
        )
    return GatedRow(*about, list(check_row(before, after, limits, rows)), _notes(before, after))


def _notes(before: Row, after: Row) -> list[str]:
    seeds = [counted(len(row.runs), "seed") for row in (before, after)]
    notes = [f"Baseline: {seeds[0]}. Results: {seeds[1]}, {after.newest.folder}."]
    old, new = before.record.settings, after.record.settings
    changed = [f"{key} {old.get(key)} to {new.get(key)}" for key in old | new if old.get(key) != new.get(key)]
    if changed and old and new:
        notes.append(f"Settings changed: {'; '.join(changed)}.")
    elif before.record.recipe != after.record.recipe:
        notes.append("The recipe has changed.")
    if before.estimate().training.borrowed:
        notes.append(
            "The baseline has one seed, so training noise is taken from its rows with repeated seeds."
        )
    elif not (before.estimate().training.known or after.estimate().training.known):
        notes.append("One seed on each side, so another seed alone may fail it. Give the baseline three.")
    return notes


def _name(record: Record) -> str:
    data = "" if record.dataset.name == record.suite else f" on {record.dataset.name}"
    folds = f", {record.folds} folds" if record.folds else ""
    model = " ".join(filter(None, (record.model, record.variant)))
    return f"{model} ({record.suite}{data}, profile {record.profile}{folds})"


def _names(runs: Sequence[Run]) -> str:
    return ", ".join(dict.fromkeys(_name(run.record) for run in sorted(runs, key=requested)))
