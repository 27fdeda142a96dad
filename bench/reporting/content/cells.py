"""The columns, cells and notes that the leaderboards share."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace

from bench.leaderboard.boards import Ranking
from bench.leaderboard.rows import CLOSED, OPEN, Race, grouped
from bench.leaderboard.statistics import Interval
from bench.leaderboard.wording import departures, start_name
from bench.reporting.board_view import CHANGED, ELSEWHERE, IMPORTED, OWN_RUN, BoardView, RowView
from bench.reporting.tables import PERCENT, TENTHS, WHOLE, Block, Cell, Column, Line, Note

RANK = Column("rank", "Rank", WHOLE, hint="The places that the row could hold, given the noise")
MODEL = Column("model", "Model")
BACKBONE = Column("backbone", "Backbone", minor=True)
LATENCY = Column("latency_ms", "Time (ms)", TENTHS, "low", hint="Median, from a decoded image to the result")
SEEDS = Column("seeds", "Seeds", WHOLE, minor=True)
OTHER_MACHINE, OWN_RECIPE, SCREENED = "other machine", "own recipe", "screened"
MOST_DEPARTURES_SHOWN = 4
DIVISIONS = {
    CLOSED: "Closed division: rows share the suite's recipe, and differ only in design and learning rate.",
    OPEN: "Open division: any other way of training, ranked apart. A row's marks say what differs.",
}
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
    """For a figure that depends on the machine and the runtime."""
    if value is None:
        return Cell()
    elsewhere = [entry.machine] != view.machines[:1]
    tags = (OTHER_MACHINE,) * elsewhere + (entry.runtime,) * view.on_other_runtime(entry)
    return Cell(value, tags=tags + (SCREENED,) * bool(entry.record.screening), contends=not elsewhere)


def screened_sentence(entries: Iterable[RowView]) -> str:
    if not any(entry.record.screening for entry in entries):
        return ""
    return (
        "Screened: it skips sound steel, so its time holds for images like the test split's. "
        "Cleaner strip is faster (bench line times it), and a frame full of defects costs the whole detector."
    )


def common_cells(view: BoardView, entry: RowView, ranking: Ranking) -> dict[str, Cell]:
    rank = ranking.ranks.get(entry.row)
    place = f"({ranking.unjudged[entry.row]})" if entry.row in ranking.unjudged else str(rank)
    return {
        RANK.key: Cell(rank.best, text=place) if rank else Cell(),
        MODEL.key: replace(named(entry), tags=_with_departures(entry)),
        BACKBONE.key: Cell(text=entry.record.about.backbone),
        LATENCY.key: timed(view, entry, entry.latency),
        SEEDS.key: Cell(len(entry.row.runs)),
    }


def _with_departures(entry: RowView) -> tuple[str, ...]:
    shown = f" {' '.join(entry.tags)} "
    differing = [setting for setting in departures(entry.record) if f" {setting} " not in shown]
    if len(differing) > MOST_DEPARTURES_SHOWN:
        kept = MOST_DEPARTURES_SHOWN - 1
        differing = [*differing[:kept], f"{len(differing) - kept} more"]
    elif OPEN in entry.tags and entry.record.departures is None and entry.record.trained_here:
        differing = [OWN_RECIPE]
    return (*entry.tags, *differing)


def race_title(view: BoardView, race: Race) -> str:
    judged = any(entry.row.estimate(entry.part).training.known for entry in view.races[race])
    bounded = any(entry.score.low is not None for entry in view.races[race])
    caveat = ". Intervals cover the test set only" * (bounded and not judged)
    return f"{race.division.capitalize()} division, {start_name(race.start)}{caveat}"


def race_blocks(
    view: BoardView, line: Callable[[RowView], Line], entries: Iterable[RowView] | None = None
) -> list[Block]:
    """A block for each race, so that rows which are ranked apart also stand apart.

    Of a grid they hold only the best on validation, so that the test split crowns none of the others.

    Args:
        line: Makes a row's cells.
        entries: The rows to show, in their order. By default all, best first.
    """
    competing = set(view.board.competing)
    shown = [entry for entry in (view.entries if entries is None else entries) if entry.row in competing]
    return [
        Block(lines, race_title(view, race), scope={"division": race.division, "start": race.start})
        for race in view.races
        if (lines := [line(entry) for entry in shown if entry.row.race == race])
    ]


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
    yield from (
        text for division, text in DIVISIONS.items() if any(r.division == division for r in view.races)
    )
    yield ranks_sentence(view.ranking, measure)
    if len(view.board.competing) < len(entries):
        yield "Of a grid, only the best on validation is here. The table of its variations has the others."
    yield one_seed(entries)
    if view.machines:
        runtime = f", with {view.runtime}" if view.runtime else ""
        yield f"Times are medians at batch 1 on {view.machines[0] or 'an unnamed machine'}{runtime}."
    if view.mixes_runtimes:
        yield "A time from another runtime is marked with it."
    yield screened_sentence(entries)
    if view.machines[1:]:
        yield "Times from another machine are not ranked."
    yield from (meaning for tag, meaning in MEANINGS.items() if any(tag in entry.tags for entry in entries))


def ranks_sentence(ranking: Ranking, measure: str) -> str:
    if ranking.unjudged:
        return f"A place in brackets is only the order by {measure}: no lead gets a verdict."
    return ranking.note or f"Ranked on {measure}; a range is a tie, the places that noise leaves open."


def one_seed(entries: Sequence[RowView]) -> str:
    """What the intervals of rows with one seed cover."""
    noises = [entry.row.estimate(entry.part).training for entry in entries if entry.score.low is not None]
    unknown = sum(not noise.known for noise in noises)
    sentences = []
    if entries and (folds := entries[0].record.folds):
        sentences.append(
            f"Every image is tested once, by one of {folds} models. Costs are those of one model."
        )
    if any(noise.borrowed for noise in noises):
        sentences.append("A row of one seed takes its training noise from the rows with repeated seeds.")
    if unknown:
        whose = "the" if unknown == len(noises) else "one-seed rows'"
        sentences.append(f"Training noise is unknown, so {whose} 95% intervals cover the test set only.")
    return "\n".join(sentences)


def models_note(entries: Sequence[RowView]) -> Note:
    """What each model really is, as its card says."""
    sentences = []
    for alike in grouped(
        sorted(entries, key=lambda entry: entry.name.casefold()), lambda e: e.record.about.note
    ):
        if note := alike[0].record.about.note:
            sentences.append(f"{', '.join(dict.fromkeys(entry.name for entry in alike))}: {note}")
    return Note.of("Models.", *sentences)
