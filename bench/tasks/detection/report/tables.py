"""The detectors' leaderboards, in the layouts of Luo's Tables 2, 3 and 4."""

from collections.abc import Iterable, Iterator

from bench.core.text import name_key
from bench.leaderboard.boards import Ranking
from bench.leaderboard.statistics import FEWEST_GROUPS, Estimate
from bench.leaderboard.wording import counted, spoken
from bench.reporting.board_view import BoardView, RowView
from bench.reporting.content import cells
from bench.reporting.content.cells import BACKBONE, LATENCY, MODEL, RANK, SEEDS, percent
from bench.reporting.tables import PERCENT, Block, Cell, Column, Line, Note, Table
from bench.scoring.protocol import COCO_IOUS, iou_name

AP_BY_CLASS = "AP50 by class (%)"


def detection_tables(view: BoardView, with_published: bool) -> list[Table]:
    if view.focus:
        return [_focus_table(view, view.focus, with_published), _class_table(view, False)]
    return [_class_table(view, with_published)]


def class_headings(view: BoardView) -> dict[str, str]:
    """By class: the paper's headings in the paper's order, where it has them."""
    ours = {name_key(name): name for name in view.record.protocol.classes}
    if view.paper and view.paper[1].classes:
        return {ours[name_key(name)]: heading for name, heading in view.paper[1].classes.items()}
    return {name: spoken(name) for name in view.record.protocol.classes}


def _class_table(view: BoardView, with_published: bool) -> Table:
    headings = class_headings(view)
    extra = _extra_ious(view)
    ranking = view.board.ranking() if view.focus else view.ranking
    entries = sorted(view.entries, key=lambda entry: -entry.row.estimate().value)
    columns = [
        RANK,
        MODEL,
        *([] if view.focus else [LATENCY]),
        percent("map50", "mAP50 (%)", drawn=True),
        *(percent(f"map{iou}", f"mAP{iou} (%)", hint=f"At IoU {float(iou) / 100:g}") for iou in extra),
        *(percent(f"ap50_{name}", title, AP_BY_CLASS, name) for name, title in headings.items()),
        Column("map", "mAP50:95 (%)", PERCENT, "high", minor=True),
        SEEDS,
        *([] if view.focus else [BACKBONE]),
    ]
    blocks = cells.race_blocks(view, lambda entry: _class_line(view, entry, ranking, extra), entries)
    sentences = _class_sentences(view, extra)
    if view.focus:
        notes = [
            Note.of("Protocol.", cells.ranks_sentence(ranking, "mAP50"), cells.one_seed(entries), *sentences)
        ]
        return Table("classes", f"{view.title}: all classes", columns, blocks, view.scope, notes)
    return _leaderboard(view, columns, blocks, sentences, with_published)


def _leaderboard(
    view: BoardView,
    columns: list[Column],
    blocks: list[Block],
    sentences: Iterable[str],
    with_published: bool,
) -> Table:
    images = view.record.dataset.counts.get("test")
    scored = f", on {counted(images, 'test image')}" if images else ""
    protocol = Note.of(
        "Protocol.",
        view.record.dataset.note,
        f"AP50 is COCO's 101-point rule at IoU 0.5{scored}.",
        *sentences,
        *cells.protocol_sentences(view, view.measure),
    )
    notes = [protocol, cells.models_note(view.entries)]
    if with_published and view.paper:
        blocks = [*blocks, cells.published_block(view, _published_lines(view))]
        notes.append(cells.published_note(view))
    return Table("leaderboard", cells.table_title(view), columns, blocks, view.scope, notes)


def _class_sentences(view: BoardView, extra: list[str]) -> Iterator[str]:
    headings = class_headings(view)
    if short := [
        f"{text} is {spoken(name)}" for name, text in headings.items() if name_key(text) != name_key(name)
    ]:
        yield f"{', '.join(short)}."
    yield from (f"mAP{iou} counts a box as found from IoU {float(iou) / 100:g}." for iou in extra)
    row = view.entries[0].row
    groups = {name: row.estimate(name).groups for name in row.parts if row.estimate(name).too_few_groups}
    if groups:
        few = ", ".join(f"{spoken(name)} ({count})" for name, count in groups.items())
        yield f"Too few test groups for a confidence interval, which needs {FEWEST_GROUPS}: {few}."
    if absent := [spoken(name) for name in headings if name not in row.parts]:
        yield f"Absent from the test split, so without an AP and left out of the mean: {', '.join(absent)}."


def _class_line(view: BoardView, entry: RowView, ranking: Ranking, extra: list[str]) -> Line:
    return (
        cells.common_cells(view, entry, ranking)
        | {"map50": cells.estimated(entry.row.interval() if view.focus else entry.score)}
        | {key: Cell(entry.metric(key)) for key in ("map", *(f"map{iou}" for iou in extra))}
        | {f"ap50_{name}": _class_cell(entry.row.estimate(name)) for name in entry.row.parts}
    )


def _class_cell(estimate: Estimate) -> Cell:
    """A class that a few groups decide has no best row."""
    return Cell(estimate.value, contends=not estimate.too_few_groups)


def _published_lines(view: BoardView) -> list[Line]:
    assert view.paper
    table = view.paper[1]
    ours = {name_key(name): f"ap50_{name}" for name in view.record.protocol.classes}
    keys = {name: ours[name_key(name)] for name in table.classes}
    return [
        {MODEL.key: Cell(text=row.title, key=row.model)}
        | {keys.get(key, key): Cell(value) for key, value in table.figures(row).items()}
        for row in table.rows
    ]


def _extra_ious(view: BoardView) -> list[str]:
    """Those below 0.5 or between COCO's steps, in percent, as the metrics' names spell them."""
    ious = view.record.protocol.scoring.get("ious", [])
    return [iou_name(iou) for iou in ious[len(COCO_IOUS) :]]


def _focus_table(view: BoardView, focus: str, with_published: bool) -> Table:
    group = f"{spoken(focus).capitalize()} (%)"
    columns: list[Column] = [
        RANK,
        MODEL,
        percent("recall", "Recall", group),
        percent("precision", "Precision", group),
        percent("ap50", "AP50", group, drawn=True),
        LATENCY,
        SEEDS,
        BACKBONE,
    ]

    def line(entry: RowView) -> Line:
        rates = {key: Cell(entry.metric("by_class", focus, key)) for key in ("recall", "precision")}
        return cells.common_cells(view, entry, view.ranking) | rates | {"ap50": cells.estimated(entry.score)}

    threshold = "Recall and precision are at the threshold with the best F1 on validation."
    rated = any(entry.metric("threshold") is not None for entry in view.entries)
    return _leaderboard(view, columns, cells.race_blocks(view, line), [threshold] * rated, with_published)
