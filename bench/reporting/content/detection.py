"""The detectors' leaderboards, in the layouts of Luo's Tables 2, 3 and 4."""

from collections.abc import Iterable, Iterator

from bench.core.text import name_key
from bench.leaderboard.boards import Ranking
from bench.leaderboard.wording import counted, spoken
from bench.reporting.board_view import Entry, Standing
from bench.reporting.content import cells
from bench.reporting.content.cells import BACKBONE, LATENCY, MODEL, RANK, SEEDS, percent
from bench.reporting.tables import PERCENT, Block, Cell, Column, Line, Note, Table
from bench.scoring.protocol import COCO_IOUS, iou_name

AP_BY_CLASS = "AP50 by class (%)"


def detection_tables(standing: Standing, with_published: bool) -> list[Table]:
    if standing.focus:
        return [_focus_table(standing, standing.focus, with_published), _class_table(standing, False)]
    return [_class_table(standing, with_published)]


def class_headings(standing: Standing) -> dict[str, str]:
    """By class: the paper's headings in the paper's order, where it has them."""
    ours = {name_key(name): name for name in standing.record.protocol.classes}
    if standing.paper and standing.paper[1].classes:
        return {ours[name_key(name)]: heading for name, heading in standing.paper[1].classes.items()}
    return {name: spoken(name) for name in standing.record.protocol.classes}


def _class_table(standing: Standing, with_published: bool) -> Table:
    headings = class_headings(standing)
    extra = _extra_ious(standing)
    ranking = standing.board.ranking() if standing.focus else standing.ranking
    entries = sorted(standing.entries, key=lambda entry: -entry.row.estimate().value)
    columns = [
        RANK,
        MODEL,
        *([] if standing.focus else [LATENCY]),
        percent("map50", "mAP50 (%)", drawn=True),
        *(percent(f"map{iou}", f"mAP{iou} (%)", hint=f"At IoU {float(iou) / 100:g}") for iou in extra),
        *(percent(f"ap50_{name}", title, AP_BY_CLASS, name) for name, title in headings.items()),
        Column("map", "mAP50:95 (%)", PERCENT, "high", minor=True),
        SEEDS,
        *([] if standing.focus else [BACKBONE]),
    ]
    blocks = [Block([_class_line(standing, entry, ranking, extra) for entry in entries])]
    sentences = _class_sentences(standing, extra)
    if standing.focus:
        notes = [
            Note.of("Protocol.", ranking.note or "Ranked on mAP50.", cells.one_seed(entries), *sentences)
        ]
        return Table(
            "classes", cells.table_title(standing, "all classes"), columns, blocks, standing.scope, notes
        )
    return _leaderboard(standing, columns, blocks, sentences, with_published)


def _leaderboard(
    standing: Standing,
    columns: list[Column],
    blocks: list[Block],
    sentences: Iterable[str],
    with_published: bool,
) -> Table:
    images = standing.record.dataset.counts.get("test")
    scored = f", on {counted(images, 'test image')}" if images else ""
    protocol = Note.of(
        "Protocol.",
        standing.record.dataset.note,
        f"AP50 is COCO's 101-point rule at IoU 0.5{scored}.",
        *sentences,
        *cells.protocol_sentences(standing, standing.measure),
    )
    notes = [protocol, cells.models_note(standing.entries)]
    if with_published and standing.paper:
        blocks = [*blocks, cells.published_block(standing, _published_lines(standing))]
        notes.append(cells.published_note(standing))
    return Table("leaderboard", cells.table_title(standing), columns, blocks, standing.scope, notes)


def _class_sentences(standing: Standing, extra: list[str]) -> Iterator[str]:
    headings = class_headings(standing)
    if short := [
        f"{text} is {spoken(name)}" for name, text in headings.items() if name_key(text) != name_key(name)
    ]:
        yield f"{', '.join(short)}."
    yield from (f"mAP{iou} counts a box as found from IoU {float(iou) / 100:g}." for iou in extra)
    if absent := [spoken(name) for name in headings if name not in standing.entries[0].row.parts]:
        yield f"Absent from the test split, so without an AP and left out of the mean: {', '.join(absent)}."


def _class_line(standing: Standing, entry: Entry, ranking: Ranking, extra: list[str]) -> Line:
    return (
        cells.common_cells(standing, entry, ranking)
        | {"map50": cells.estimated(entry.row.interval() if standing.focus else entry.score)}
        | {key: Cell(entry.metric(key)) for key in ("map", *(f"map{iou}" for iou in extra))}
        | {f"ap50_{name}": Cell(entry.row.estimate(name).value) for name in entry.row.parts}
    )


def _published_lines(standing: Standing) -> list[Line]:
    assert standing.paper
    table = standing.paper[1]
    ours = {name_key(name): f"ap50_{name}" for name in standing.record.protocol.classes}
    keys = {name: ours[name_key(name)] for name in table.classes}
    return [
        {MODEL.key: Cell(text=row.title, key=row.model)}
        | {keys.get(key, key): Cell(value) for key, value in table.figures(row).items()}
        for row in table.rows
    ]


def _extra_ious(standing: Standing) -> list[str]:
    """Those below 0.5 or between COCO's steps, in percent, as the metrics' names spell them."""
    ious = standing.record.protocol.scoring.get("ious", [])
    return [iou_name(iou) for iou in ious[len(COCO_IOUS) :]]


def _focus_table(standing: Standing, focus: str, with_published: bool) -> Table:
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
    lines = [
        cells.common_cells(standing, entry, standing.ranking)
        | {key: Cell(entry.metric("by_class", focus, key)) for key in ("recall", "precision")}
        | {"ap50": cells.estimated(entry.score)}
        for entry in standing.entries
    ]
    threshold = "Recall and precision are at the threshold with the best F1 on validation."
    rated = any(entry.metric("threshold") is not None for entry in standing.entries)
    return _leaderboard(standing, columns, [Block(lines)], [threshold] * rated, with_published)
