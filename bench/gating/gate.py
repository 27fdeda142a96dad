"""Pairs each baseline row with its newest result, and checks it."""

from collections.abc import Collection, Mapping, Sequence
from pathlib import Path

from bench.core.errors import BadInput, unknown
from bench.gating.checks import check_row
from bench.gating.limits import Limits
from bench.gating.outcome import Check, GatedRow, Outcome
from bench.gating.selection import current_row, read_side, slot
from bench.leaderboard.boards import protocol_differences
from bench.leaderboard.rows import Row, created, grouped
from bench.leaderboard.wording import seed_count
from bench.records.schema import Record
from bench.records.store import Run

Only = Mapping[str, Collection[str]]
"""Narrows the baseline: for a field of the record, such as `model`, the values to gate. Empty means all."""


def run_gate(baseline: Path, results: Path, limits: Limits, only: Only) -> Outcome:
    old, old_damage = read_side(baseline, results, or_reference=True)
    new, new_damage = read_side(results, baseline, or_reference=False)
    errors = list(dict.fromkeys(old_damage + new_damage))
    sides = {f"The baseline {baseline} holds no runs.": old, f"{results} holds no runs of its own.": new}
    if empty := [f"Nothing to compare. {message}" for message, runs in sides.items() if not runs]:
        return Outcome([], errors + empty)
    try:
        wanted = _narrowed(old, only)
    except BadInput as error:
        return Outcome([], [*errors, str(error)])
    slots = grouped(wanted, lambda run: (slot(run), run.record.dataset.name))
    rows, used, parts = [], set(), set()
    for runs in slots:
        try:
            before = current_row(runs)
            candidates = _candidates(before, old, new)
            used.update(candidates)
            parts.update(before.parts)
            rows.append(
                _gate_row(before, current_row(candidates) if candidates else None, limits, len(slots))
            )
        except BadInput as error:
            errors.append(str(error))
    if not used and not errors:
        return Outcome(
            [], [f"Nothing to compare. The baseline has {_names(wanted)}; the results have {_names(new)}."]
        )
    if not errors:
        errors += [
            f"--floor: {unknown('class', part, parts)}"
            for part in limits.floors
            if part and part not in parts
        ]
    known = set(map(slot, old))
    extra = [run for run in new if slot(run) not in known]
    return Outcome(rows, errors, [f"Not gated, for lack of a baseline: {_names(extra)}."] if extra else [])


def _narrowed(runs: Sequence[Run], only: Only) -> Sequence[Run]:
    for field, names in only.items():
        present = {getattr(run.record, field) for run in runs}
        for name in names:
            if name not in present:
                raise BadInput(f"Not in the baseline. {unknown(field, name, present)}")
        runs = [run for run in runs if not names or getattr(run.record, field) in names]
    return runs


def _candidates(before: Row, old: Sequence[Run], new: Sequence[Run]) -> list[Run]:
    """The results of this row's model: on its data if there are any, else on data that the baseline lacks."""
    record = before.record
    alike = [run for run in new if slot(run) == slot(before.newest)]
    same_data = [
        run
        for run in alike
        if run.record.dataset.name == record.dataset.name or run.record.protocol == record.protocol
    ]
    known = {run.record.dataset.name for run in old if slot(run) == slot(before.newest)}
    # On any suite but the one for users' data, another data set is a change of protocol, not another row.
    strangers = [run for run in alike if run.record.dataset.name not in known]
    return (same_data or strangers) if record.suite == "custom" else same_data + strangers


def _gate_row(before: Row, after: Row | None, limits: Limits, rows: int) -> GatedRow:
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
        return GatedRow(*about, [Check("run", "failed", "The results have no run of this row.")])
    for side, row in (("new", after), ("baseline's", before)):
        if not row.ok:
            cause = row.record.failure.cause if row.record.failure else "no cause was recorded"
            return GatedRow(
                *about, [Check("run", "failed", f"The {side} run of seed {row.record.seed} failed: {cause}")]
            )
    if differences := protocol_differences(record, after.record):
        raise BadInput(
            f"The protocol of {_name(record)} has changed. Baseline against results: "
            f"{'; '.join(differences)}. If that is meant, make a new baseline."
        )
    return GatedRow(*about, list(check_row(before, after, limits, rows)), _notes(before, after))


def _notes(before: Row, after: Row) -> list[str]:
    notes = [
        f"Baseline: {seed_count(before.seeds)}. Results: {seed_count(after.seeds)}, {after.newest.folder}."
    ]
    old, new = before.record.settings, after.record.settings
    changed = [f"{key} {old.get(key)} to {new.get(key)}" for key in old | new if old.get(key) != new.get(key)]
    if changed and old and new:
        notes.append(f"Settings changed: {'; '.join(changed)}.")
    elif before.record.recipe != after.record.recipe:
        notes.append("The recipe has changed.")
    if len(before.seeds) == len(after.seeds) == 1:
        notes.append("One seed on each side: training noise is not included. Give the baseline three.")
    return notes


def _name(record: Record) -> str:
    return (
        f"{' '.join(filter(None, (record.model, record.variant)))} ({record.suite}, profile {record.profile})"
    )


def _names(runs: Sequence[Run]) -> str:
    return ", ".join(dict.fromkeys(_name(run.record) for run in sorted(runs, key=created)))
