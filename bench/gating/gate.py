"""Pairs each baseline row with its newest result, and checks it."""

from collections.abc import Collection, Mapping, Sequence
from pathlib import Path

from bench.core.errors import BadInput, unknown
from bench.gating.checks import check_row
from bench.gating.limits import Limits
from bench.gating.outcome import GateCheck, GatedRow, GateResult
from bench.gating.selection import baseline_row, current_row, read_side
from bench.leaderboard.filters import having
from bench.leaderboard.rows import Row, grouped, requested
from bench.leaderboard.wording import cause, counted, protocol_differences
from bench.records.schema import Record
from bench.records.store import Run

Only = Mapping[str, Collection[str]]
"""Narrows the baseline: for a field of the record, such as `model`, the values to gate. Empty means all."""


def run_gate(baseline: Path, results: Path, limits: Limits, only: Only) -> GateResult:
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
            before = baseline_row(runs, after)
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
    if len(before.seeds) == len(after.seeds) == 1:
        notes.append("One seed on each side: training noise is not included. Give the baseline three.")
    return notes


def _name(record: Record) -> str:
    data = "" if record.dataset.name == record.suite else f" on {record.dataset.name}"
    model = " ".join(filter(None, (record.model, record.variant)))
    return f"{model} ({record.suite}{data}, profile {record.profile})"


def _names(runs: Sequence[Run]) -> str:
    return ", ".join(dict.fromkeys(_name(run.record) for run in sorted(runs, key=requested)))
