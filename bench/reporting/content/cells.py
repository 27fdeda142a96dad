"""The columns, cells and notes that the leaderboards share."""

from collections.abc import Iterator, Sequence

from bench.leaderboard.boards import Ranking
from bench.leaderboard.rows import grouped
from bench.leaderboard.statistics import Interval
from bench.reporting.board_view import CHANGED, ELSEWHERE, IMPORTED, OWN_RUN, BoardView, RowView
from bench.reporting.tables import PERCENT, TENTHS, WHOLE, Block, Cell, Column, Line, Note

RANK = Column("rank", "Rank", WHOLE, hint="The places that the row could hold, given the noise")
MODEL = Column("model", "Model")
BACKBONE = Column("backbone", "Backbone", minor=True)
LATENCY = Column("latency_ms", "Time (ms)", TENTHS, "low", hint="Median, from a decoded image to the result")
SEEDS = Column("seeds", "Seeds", WHOLE, minor=True)
PRETRAINED, OTHER_MACHINE = "pretrained", "other machine"
MEANINGS = {
    OWN_RUN: "Own run: made by you; unmarked rows are the project's reference runs.",
    IMPORTED: "Imported: predictions made elsewhere, so untimed, and not held to the profile's budget.",
    ELSEWHERE: "Trained elsewhere: not held to the profile's budget, and it may have seen the test images.",
    CHANGED: "Changed: run with --set, --grid or --train-share, as its command shows.",
}


def percent(key: str, title: str, group: str = "", hint: str = "", drawn: bool = False) -> Column:
    return Column(key, title, PERCENT, "high", group, hint, drawn=drawn)


def estimated(interval: Interval) -> Cell:
    return Cell(interval.value, interval.low, interval.high)


def named(entry: RowView) -> Cell:
    return Cell(text=entry.name, key=entry.record.model, tags=entry.tags)


def timed(view: BoardView, entry: RowView, value: float | None) -> Cell:
    """For a figure that depends on the machine."""
    elsewhere = value is not None and [entry.machine] != view.machines[:1]
    return Cell(value, tags=(OTHER_MACHINE,) if elsewhere else (), contends=not elsewhere)


def common_cells(view: BoardView, entry: RowView, ranking: Ranking) -> dict[str, Cell]:
    rank, about = ranking.ranks.get(entry.row), entry.record.about
    start = (PRETRAINED,) if about.pretrained else ()
    return {
        RANK.key: Cell(rank.best, text=str(rank)) if rank else Cell(),
        MODEL.key: named(entry),
        BACKBONE.key: Cell(text=about.backbone or ("unnamed" if start else ""), tags=start),
        LATENCY.key: timed(view, entry, entry.latency),
        SEEDS.key: Cell(len(entry.row.runs)),
    }


def table_title(view: BoardView) -> str:
    if not view.paper:
        return view.title
    paper, table = view.paper
    return f"{view.title} (as Table {table.number} of {paper.cite})"


def published_block(view: BoardView, lines: Sequence[Line]) -> Block:
    assert view.paper
    paper, table = view.paper
    other = "real data and another protocol" if view.record.dataset.simulated else "another protocol"
    title = f"Published by {paper.cite} on {table.data}: {other}, never ranked with ours"
    scope = {"dataset": table.data, "simulated": False, "profile": None, "protocol": None}
    return Block(lines, title, published=True, scope=scope)


def published_note(view: BoardView) -> Note:
    assert view.paper
    paper, table = view.paper
    return Note.of(f"How {paper.cite} differ.", *paper.differences, *table.differences)


def protocol_sentences(view: BoardView, measure: str) -> Iterator[str]:
    """What a reader needs to know of the measured rows."""
    entries = view.entries
    yield (view.ranking.note or f"Ranked on {measure}; a range is a tie, the places that noise leaves open.")
    if len(view.board.competing) < len(entries):
        yield "Of the rows of a grid, only the best on validation is ranked."
    yield one_seed(entries)
    if view.machines:
        yield f"Times are medians at batch 1 on {view.machines[0] or 'an unnamed machine'}."
    if view.machines[1:]:
        yield "Those from another machine are not ranked."
    yield from (meaning for tag, meaning in MEANINGS.items() if any(tag in entry.tags for entry in entries))


def one_seed(entries: Sequence[RowView]) -> str:
    lone = sum(len(entry.row.runs) == 1 for entry in entries if entry.score.low is not None)
    rows = "Every row has one seed, so" if lone == len(entries) else "In rows of one seed,"
    return f"{rows} training noise is not included in the 95% intervals." if lone else ""


def models_note(entries: Sequence[RowView]) -> Note:
    """What each model really is, as its card says."""
    described = [entry for entry in entries if entry.record.about.backbone]
    scratch = any(not entry.record.about.pretrained for entry in described)
    sentences = ["A backbone that is not marked pretrained starts from random weights." if scratch else ""]
    for alike in grouped(
        sorted(entries, key=lambda entry: entry.name.casefold()), lambda e: e.record.about.note
    ):
        if note := alike[0].record.about.note:
            sentences.append(f"{', '.join(dict.fromkeys(entry.name for entry in alike))}: {note}")
    return Note.of("Models.", *sentences)
