"""The periodic suite: Liu's Table 1, and the three test sets side by side."""

from collections.abc import Iterator
from dataclasses import replace

from bench.core.sequences import AIMS, TESTS
from bench.leaderboard.rows import grouped
from bench.leaderboard.wording import spoken
from bench.reporting.board_view import OWN_RUN, BoardView, RowView
from bench.reporting.content import cells
from bench.reporting.content.cells import BACKBONE, LATENCY, MODEL, RANK, SEEDS, percent
from bench.reporting.tables import PERCENT, Block, Cell, Column, Line, Note, Scale, Table, mark_best

PAPER_TEST = "paper"
TEST_TITLES = {"paper": "Paper's", "strong_scale": "Strong scale", "aperiodic": "Aperiodic"}
TEST_NOTES = {
    "paper": "Paper's test: negatives hold no marks, so finding any mark solves it.",
    "strong_scale": "Strong scale: the same task under heavy oxide scale, the paper's stated weakness.",
    "aperiodic": "Aperiodic: negatives hold as many marks as positives, but with no period of 2 to 5 tiles.",
}
ACCURACY, AIMED = "Accuracy by test set (%)", "On the test trained for"
TRAINING = Column("variant", "Training samples")


def sequence_tables(view: BoardView, with_published: bool) -> list[Table]:
    table_one = [_table_one(view)] if with_published and view.paper else []
    return [*(table for table in table_one if table.blocks[0].lines), _tests_table(view)]


def by_variant(view: BoardView) -> list[list[RowView]]:
    """The paper's training sets first, as it lists them, then the harder one."""
    groups = grouped(view.entries, lambda entry: entry.record.variant)
    return sorted(groups, key=lambda entries: AIMS.get(entries[0].record.variant) != PAPER_TEST)


def aim(entry: RowView) -> str:
    """The test that the row trained for, and is ranked on."""
    return str(entry.record.metrics.get("headline", PAPER_TEST))


def training_set(entry: RowView) -> str:
    data = entry.record.dataset
    count = data.counts.get("train")
    kind = f"{'composed' if data.composed else 'real'} strips"
    return f"{f'{count:,} ' if count else ''}{kind} ({entry.record.variant})"


def _table_one(view: BoardView) -> Table:
    """As printed: a column for each model, a row for each training set."""
    assert view.paper
    table = view.paper[1]
    titles = {row.model: row.title for row in table.rows}
    titles |= {entry.record.model: entry.name for entry in view.entries}
    group = "Accuracy on the paper's test (%)"
    columns = [Column(f"accuracy_{model}", title, PERCENT, group=group) for model, title in titles.items()]
    published = [
        _best_of_line(
            Cell(text=rows[0].variant), {row.model: Cell(table.score(row.model, row.variant)) for row in rows}
        )
        for rows in grouped(table.rows, lambda row: row.variant)
    ]
    blocks = [Block(list(_table_one_lines(view))), cells.published_block(view, published)]
    composed = any(entry.record.dataset.composed for entry in view.entries)
    caveat = "Strips composed from tiles are not comparable with the published rows." if composed else ""
    protocol = Note.of("Protocol.", caveat, "The best of each row is in bold.", cells.one_seed(view.entries))
    notes = [protocol, cells.published_note(view)]
    return Table("training", cells.table_title(view), [TRAINING, *columns], blocks, view.scope, notes)


def _table_one_lines(view: BoardView) -> Iterator[Line]:
    for variant in by_variant(view):
        if aim(variant[0]) != PAPER_TEST:
            continue
        for alike in grouped(variant, lambda entry: (entry.row.reference, training_set(entry))):
            # Of a model's several rows, the last stays.
            ordered = sorted(alike, key=lambda entry: entry.row.precedence)
            scores = {entry.record.model: _accuracy(view, entry) for entry in ordered}
            own = (OWN_RUN,) if OWN_RUN in alike[0].tags else ()
            training = Cell(text=training_set(alike[0]), key=alike[0].record.variant, tags=own)
            yield _best_of_line(training, scores)


def _accuracy(view: BoardView, entry: RowView) -> Cell:
    tags = tuple(tag for tag in entry.tags if tag != OWN_RUN)
    return replace(cells.estimated(entry.score), tags=tags, contends=not view.smoke)


def _best_of_line(training: Cell, by_model: dict[str, Cell]) -> Line:
    keys = [f"accuracy_{model}" for model in by_model]
    marked = mark_best(percent("", ""), list(by_model.values()))
    return {TRAINING.key: training, **dict(zip(keys, marked, strict=True))}


def _tests_table(view: BoardView) -> Table:
    first = view.entries[0]
    tests = [test for test in TESTS if test in first.row.parts]
    columns = [
        RANK,
        MODEL,
        *(percent(f"accuracy_on_{test}", TEST_TITLES[test], ACCURACY) for test in tests),
        percent("precision", "Precision (%)", AIMED),
        percent("recall", "Recall (%)", AIMED),
        Column("auc", "AUC", Scale(3), "high", AIMED),
        LATENCY,
        SEEDS,
        BACKBONE,
    ]
    blocks = [
        replace(
            block,
            title=". ".join(filter(None, (trained, block.title))),
            scope={"variant": entries[0].record.variant, **block.scope},
        )
        for entries in by_variant(view)
        for trained in [f"Trained on {training_set(entries[0])}, for the {spoken(aim(entries[0]))} test"]
        for block in cells.race_blocks(view, lambda entry: _tests_line(view, entry), entries)
    ]
    sentences = [TEST_NOTES[test] for test in tests]
    counting = {
        f"accuracy_on_{test}": Cell(first.metric("tests", test, "counting_accuracy")) for test in tests
    }
    if any(cell.value is not None for cell in counting.values()):
        blocks.append(Block([{MODEL.key: Cell(text="Counting marks"), **counting}], "Baseline, not a model"))
        sentences.append(
            "Counting marks is the best that any rule can do from the true number of marks alone. "
            "Only a test on which it fails needs periodicity."
        )
    measure = "the test trained for, within each training set"
    notes = [
        Note.of("Protocol.", first.record.dataset.note, *cells.protocol_sentences(view, measure)),
        Note.of("Test sets.", *sentences),
        cells.models_note(view.entries),
    ]
    return Table("leaderboard", f"{view.title}: each test set", columns, blocks, view.scope, notes)


def _tests_line(view: BoardView, entry: RowView) -> Line:
    return (
        cells.common_cells(view, entry, view.ranking)
        | {f"accuracy_on_{test}": cells.estimated(entry.row.interval(test)) for test in entry.row.parts}
        | {key: Cell(entry.metric("tests", aim(entry), key)) for key in ("precision", "recall", "auc")}
    )
