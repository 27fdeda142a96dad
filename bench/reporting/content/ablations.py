"""A model beside its variations: those of `--set`, `--grid` and `--train-share`, and cards that extend it."""

from collections.abc import Iterator, Sequence

from bench.leaderboard.boards import chosen_on_validation, first_made, up_to_date
from bench.leaderboard.rows import OPEN, grouped
from bench.leaderboard.wording import setting_text, settings_of
from bench.records.schema import TRAIN_SHARE
from bench.reporting.board_view import BoardView, RowView
from bench.reporting.content import cells
from bench.reporting.tables import PERCENT, POINTS, Block, Cell, Column, Line, Note, Table

BASE, CHOSEN, OUTDATED = "base", "chosen", "outdated"
METHOD = (
    "The chosen row has the best validation score, among those with most training data. "
    "Differences are paired, on the test split, with 95% confidence intervals that each stand alone."
)
MIXED_PRECISIONS = "The rows differ in precision, and int8 may cost one about a point."


def families(view: BoardView) -> Iterator[list[RowView]]:
    """Each with its base first: the plain row of the card that the others extend, or else the first run."""
    trained = [entry for entry in view.entries if entry.record.trained_here]
    for family in grouped(
        trained, lambda e: (e.record.family or e.record.model, e.record.variant, e.row.reference)
    ):
        if len({(e.record.model, repr(e.record.overrides)) for e in family}) > 1:
            base = min(
                _current(family),
                key=lambda e: (
                    e.record.model != e.record.family,
                    bool(e.record.overrides),
                    not e.row.closed,
                    first_made(e.row),
                ),
            )
            yield sorted(family, key=lambda entry: (entry is not base, first_made(entry.row)))


def _current(family: Sequence[RowView]) -> list[RowView]:
    rows = set(up_to_date(entry.row for entry in family))
    return [entry for entry in family if entry.row in rows]


def chosen(family: Sequence[RowView]) -> RowView:
    shares = {entry: settings_of(entry.record)[TRAIN_SHARE] for entry in _current(family)}
    row = chosen_on_validation(entry.row for entry in shares if shares[entry] == max(shares.values()))
    return next(entry for entry in family if entry.row is row)


def ablation_tables(view: BoardView) -> Iterator[Table]:
    for family in families(view):
        base, keys = family[0], _differing(family)
        measure = f"{base.row.task.score_name(base.row.headline)} (%)"
        columns = [
            cells.MODEL,
            *(Column(f"setting_{key}", key) for key in keys),
            cells.percent("validation", "Validation", measure),
            Column("test", "Test", PERCENT, group=measure),
            Column("difference", "Test minus base", POINTS, drawn=True),
            cells.SEEDS,
        ]
        best, current = chosen(family), _current(family)
        mixed = len({entry.row.int8_share for entry in family}) > 1
        lines = []
        for entry in family:
            marks = {
                BASE: entry is base,
                CHOSEN: entry is best,
                OUTDATED: entry not in current,
                OPEN: OPEN in entry.tags,
                entry.row.precision: mixed,
            }
            lines.append(_line(entry, base, tuple(mark for mark in marks if mark and marks[mark]), keys))
        title = " ".join(filter(None, (f"{view.title}: variations of", base.name, base.record.variant)))
        notes = [Note.of("Method.", METHOD, cells.one_seed(family), MIXED_PRECISIONS * mixed)]
        yield Table(
            "ablation", title, columns, [Block(lines)], view.scope, notes, reference=base.row.reference
        )


def _differing(family: Sequence[RowView]) -> list[str]:
    rows = [settings_of(entry.record) for entry in family]
    return [
        key
        for key in {key: None for row in rows for key in row}
        if any(row.get(key) != rows[0].get(key) for row in rows)
    ]


def _line(entry: RowView, base: RowView, tags: tuple[str, ...], keys: Sequence[str]) -> Line:
    settings = settings_of(entry.record)
    line = {
        cells.MODEL.key: Cell(text=entry.name, key=entry.record.model, tags=tags),
        **{f"setting_{key}": Cell(text=setting_text(settings[key])) for key in keys if key in settings},
        "validation": Cell(entry.row.validation),
        "test": cells.estimated(entry.row.interval()),
        cells.SEEDS.key: Cell(len(entry.row.runs)),
    }
    return line if entry is base else line | {"difference": Cell(*entry.row.compare(base.row)[:3])}
