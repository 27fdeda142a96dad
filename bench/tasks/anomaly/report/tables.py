"""The leaderboard of the anomaly task, and what the validation split's thresholds give on the test split."""

from collections.abc import Sequence

from bench.core.errors import BadInput
from bench.leaderboard.statistics import Estimate, Interval, interval
from bench.leaderboard.wording import counted
from bench.records.schema import VALIDATION
from bench.reporting.board_view import BoardView, RowView
from bench.reporting.content import cells
from bench.reporting.tables import PERCENT, Block, Cell, Column, Line, Note, Table
from bench.scoring.bootstrap import bootstrap_mean
from bench.tasks.anomaly import AUROC, METRICS, RECALLS
from bench.tasks.anomaly.calibration import threshold
from bench.tasks.anomaly.report.labels_needed import LABELS
from bench.tasks.anomaly.report.supervised import SupervisedRow
from bench.tasks.anomaly.score_table import ScoreTable

SUPERVISED_BLOCK = "Supervised: detectors trained on labelled defects of the same split, not ranked here"
SUPERVISED_NOTE = Note(
    "Supervised.", "A detector's score for an image is that of its most confident box, wherever that lies."
)
RECALL = "Recall (%) at false positives of"


def leaderboard(view: BoardView, supervised: Sequence[SupervisedRow]) -> Table:
    classes = view.entries[0].row.parts
    columns = [
        cells.RANK,
        cells.MODEL,
        cells.percent(AUROC, "AUROC (%)", drawn=True),
        *(cells.percent(metric, f"{share:.0%}", RECALL) for metric, share in RECALLS.items()),
        *(
            Column(f"auroc_of_{name}", name, PERCENT, "high", "AUROC by class (%)", minor=True)
            for name in classes
        ),
        LABELS,
        cells.LATENCY,
        cells.SEEDS,
        cells.BACKBONE,
    ]

    def own_line(entry: RowView) -> Line:
        scores = {metric: cells.estimated(entry.row.interval(None, metric)) for metric in METRICS}
        by_class = {f"auroc_of_{name}": Cell(entry.row.estimate(name).value) for name in classes}
        return cells.common_cells(view, entry, view.ranking) | scores | by_class

    def supervised_line(row: SupervisedRow) -> Line:
        scores = {metric: cells.estimated(interval(one)) for metric, one in row.estimates.items()}
        by_class = {
            f"auroc_of_{name}": Cell(
                sum(table.value(AUROC, name) or 0 for table in row.tests) / len(row.tests)
            )
            for name in classes
        }
        named = {cells.MODEL.key: cells.named(row.entry), LABELS.key: Cell(row.record.dataset.train_boxes)}
        return cells.common_cells(view, row.entry, view.ranking) | scores | by_class | named

    blocks = cells.race_blocks(view, own_line)
    blocks.append(
        Block(list(map(supervised_line, supervised)), SUPERVISED_BLOCK, scope={"division": "supervised"})
    )
    sentences = view.record.dataset.note, _counts(view), *cells.protocol_sentences(view, "image AUROC")
    notes = [
        Note.of("Protocol.", *sentences),
        *[SUPERVISED_NOTE] * bool(supervised),
        cells.models_note(view.entries),
    ]
    return Table("leaderboard", view.title, columns, blocks, view.scope, notes)


def _counts(view: BoardView) -> str:
    entry = max(view.entries, key=lambda entry: entry.record.dataset.counts.get("train", 0))
    good, defective = (int(entry.metric(f"{kind}_images") or 0) for kind in ("good", "defective"))
    allowed = " and ".join(f"{int(share * good + 1e-9):,}" for share in RECALLS.values())
    return (
        f"The training part has {counted(entry.record.dataset.counts.get('train', 0), 'good image')}. "
        f"The test part has {good:,} good and {defective:,} defective. "
        f"Recall is read off its ROC curve, where {allowed} of the good images are called defective."
    )


def thresholds_table(view: BoardView, supervised: Sequence[SupervisedRow]) -> Table:
    columns = [cells.MODEL]
    for share in RECALLS.values():
        group = f"Threshold for {share:.0%}"
        columns.append(Column(_key("recall", share), "Recall (%)", PERCENT, group=group))
        columns.append(Column(_key("false_positives", share), "False positives (%)", PERCENT, group=group))

    def lines(rates: dict[RowView, dict[str, Interval]]) -> list[Line]:
        return [
            {cells.MODEL.key: cells.named(entry)} | {key: cells.estimated(one) for key, one in own.items()}
            for entry, own in rates.items()
            if own
        ]

    theirs = {row.entry: at_thresholds(row.validations, row.tests) for row in supervised}
    ours = {entry: own_rates(view, entry) for entry in view.entries}
    blocks = [Block(lines(ours)), Block(lines(theirs), "Supervised")]
    validation = view.entries[0].record.evaluations.get(VALIDATION)
    good = validation.metrics.get("good_images", 0) if validation else 0
    few = f"So few cannot aim below 1 in {good + 1}." * (min(RECALLS.values()) * (good + 1) < 1)
    note = Note.of(
        "Method.",
        f"Each threshold is set on the {counted(good, 'good image')} of the validation split,",
        "and tried on the test split.",
        few,
        "Images of one group are alike, so with few groups it can be far off.",
        "Predictions use the one for 5%.",
    )
    return Table("thresholds", view.title, columns, blocks, view.scope, [note])


def own_rates(view: BoardView, entry: RowView) -> dict[str, Interval]:
    try:
        validations = [ScoreTable.load(run.table(VALIDATION)) for run in entry.row.runs]
    except BadInput as error:
        view.note_damage(entry.row.newest, error)
        return {}
    return at_thresholds(validations, [ScoreTable.load(run.table()) for run in entry.row.runs])


def at_thresholds(validations: Sequence[ScoreTable], tests: Sequence[ScoreTable]) -> dict[str, Interval]:
    """The shares of defective and of good test images that are called defective, over the seeds."""
    if not validations or not len(validations[0].good_scores):
        return {}
    rates = {}
    for share in RECALLS.values():
        called = [
            test.scores > threshold(val.good_scores, share)
            for val, test in zip(validations, tests, strict=True)
        ]
        for name, rows in (("recall", tests[0].defective), ("false_positives", ~tests[0].defective)):
            seeds = [bootstrap_mean(one[rows], tests[0].groups[rows]) for one in called]
            rates[_key(name, share)] = interval(Estimate(seeds))
    return rates


def _key(name: str, share: float) -> str:
    return f"{name}_for_{100 * share:.0f}"
